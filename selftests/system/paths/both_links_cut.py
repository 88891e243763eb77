# SPDX-License-Identifier: GPL-2.0-only
"""Both links are cut for 10 s. The I/O resumes when either returns."""

import time

from guest.pair import OUR_CLIENT
from lib.two_links import FIRST, SECOND
from system.support.faults import check_deadline
from system.support.paths import TWO_PORTS, free_to_move, wait_for_places, with_paths

PAIRINGS = OUR_CLIENT
MACHINE = TWO_PORTS


def run(case):
    hosts = [case.client, case.server]
    for first, last in [(SECOND, FIRST)] if case.short else [(SECOND, FIRST), (FIRST, SECOND)]:
        with (with_paths(case), case.mounted("nconnect=2", may_reconnect=True),
              free_to_move(case) as reads):
            wait_for_places(case, [1, 2])
            with last.shaped(hosts):
                first.shape(hosts, "loss 100%")
                time.sleep(10)
                first.mend(case.server)
                returned = first.mend(case.client)
                wait_for_places(case, [1, 1] if first is FIRST else [2, 2])
                resumed = max(end for start, end in reads.slow_ones(returned) if start < returned)
                check_deadline(case, f"resuming over {first.interface}", resumed - returned, 2.5)
