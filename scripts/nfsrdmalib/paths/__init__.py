# SPDX-License-Identifier: GPL-2.0-only
"""Several paths to one server: their file, the module's table, and nfsrdma paths."""
