# SPDX-License-Identifier: GPL-2.0-only
"""Two hosts of the user's in place of the guests."""
