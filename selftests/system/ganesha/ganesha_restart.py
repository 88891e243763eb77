# SPDX-License-Identifier: GPL-2.0-only
"""Ganesha is killed and restarted under a reader and two writers, which lose no byte."""

from system.io import restart
from system.support import ganesha

PAIRINGS = ganesha.PAIRINGS


def run(case):
    with ganesha.serving(case) as case:
        restart.run(case)
