# SPDX-License-Identifier: GPL-2.0-only
"""The parts of the nfsrdma command. They are no interface for other programs."""

VERSION = "0.2.0"
