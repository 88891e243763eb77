# SPDX-License-Identifier: GPL-2.0-only
"""QEMU guests, the NFS pair on them, and the devices and programs that they are given."""
