# SPDX-License-Identifier: GPL-2.0-only
"""Scenarios for what the in-tree module offers, and for our additions to it."""
