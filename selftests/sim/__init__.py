# SPDX-License-Identifier: GPL-2.0-only
"""What judges the simulator: its mutants and its coverage."""
