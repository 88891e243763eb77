# SPDX-License-Identifier: GPL-2.0-only
"""Mounts with several paths."""
