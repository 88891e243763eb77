# SPDX-License-Identifier: GPL-2.0-only
"""A scripted RPC-over-RDMA peer. It shares no code with the module that it tests."""
