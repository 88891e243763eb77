# SPDX-License-Identifier: GPL-2.0-only
"""Finds, selects and runs the tests for selftests/run."""
