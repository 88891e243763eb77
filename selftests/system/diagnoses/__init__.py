# SPDX-License-Identifier: GPL-2.0-only
"""Scenarios that cause a fault, and read what the module and nfsrdma say about it."""
