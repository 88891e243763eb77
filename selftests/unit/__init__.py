# SPDX-License-Identifier: GPL-2.0-only
"""Tests of the project's Python and shell that need no guest: test_*(scratch) in each *_test.py."""
