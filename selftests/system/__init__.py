# SPDX-License-Identifier: GPL-2.0-only
"""Scenarios, which test the loaded module through NFS. Each folder but support is a group."""
