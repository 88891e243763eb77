# SPDX-License-Identifier: GPL-2.0-only
"""The client against NFS-Ganesha, a server that is neither ours nor Linux's."""
