# SPDX-License-Identifier: GPL-2.0-only
"""make test-install: what a new user does, in fresh Debian guests."""
