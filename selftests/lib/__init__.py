# SPDX-License-Identifier: GPL-2.0-only
"""What all kinds of test share: failures and KTAP, the cache, and a host with what it reports."""
