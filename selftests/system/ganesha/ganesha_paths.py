# SPDX-License-Identifier: GPL-2.0-only
"""With two paths, neither a pause of Ganesha nor a move keeps it from accepting afterwards."""

from lib.two_links import FIRST
from system.support import ganesha
from system.support.paths import TWO_PORTS, reading, wait_for_places, with_paths

from .ganesha_paused import kill_the_only_waiter, read_through_pause

PAIRINGS = ganesha.PAIRINGS
MACHINE = TWO_PORTS


def run(case):
    with with_paths(case), ganesha.serving(case) as case:
        for action in (read_through_pause, kill_the_only_waiter):
            with case.mounted(may_reconnect=True):
                action(case, 3)
                case.check_round_trip(action.__name__, 100_003)
            ganesha.check_still_accepts(case, f"after-{action.__name__}")
        with case.mounted(may_reconnect=True), reading(case) as reads:
            wait_for_places(case, [1])
            with FIRST.shaped([case.client, case.server]):
                wait_for_places(case, [2])
                reads.wait_for_progress()
            wait_for_places(case, [1])
