# SPDX-License-Identifier: GPL-2.0-only
"""The test rig: QEMU guests, the NFS pair on them, and the runner's parts."""
