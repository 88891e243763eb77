# SPDX-License-Identifier: GPL-2.0-only
"""As much of an NFS client as nfsrdma doctor and paths check need."""
