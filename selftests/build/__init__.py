# SPDX-License-Identifier: GPL-2.0-only
"""The build checks: builds as a user would make them, and those that must be refused."""
