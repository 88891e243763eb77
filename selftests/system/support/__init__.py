# SPDX-License-Identifier: GPL-2.0-only
"""What scenarios are written with: the Case, and the faults and services that several need."""
