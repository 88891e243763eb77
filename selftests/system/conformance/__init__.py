# SPDX-License-Identifier: GPL-2.0-only
"""Scenarios in which the scripted peer holds the module to the RFCs, one test_* at a time."""
