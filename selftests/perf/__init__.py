# SPDX-License-Identifier: GPL-2.0-only
"""The parts of the benchmark. Documentation/admin/performance.md gives the method."""
