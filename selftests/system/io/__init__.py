# SPDX-License-Identifier: GPL-2.0-only
"""Scenarios that move data, against our module and against stock. They also suit real hosts."""
