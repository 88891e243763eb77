# SPDX-License-Identifier: GPL-2.0-only
"""An emulated PCI adapter that does real DMA: a driver in each guest, and an engine outside."""
