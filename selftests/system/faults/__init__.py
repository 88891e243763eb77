# SPDX-License-Identifier: GPL-2.0-only
"""Scenarios that break something under a checksummed writer."""
