# SPDX-License-Identifier: GPL-2.0-only
"""A link goes silent, both ways or one way. Its transport moves, and returns without a resend."""

from guest.pair import OUR_CLIENT
from lib.errors import check
from lib.record import Events
from lib.two_links import FIRST, SECOND
from system.support.faults import check_deadline
from system.support.paths import TWO_PORTS, free_to_move, now, wait_for_places, with_paths

PAIRINGS = OUR_CLIENT
MACHINE = TWO_PORTS


def cut_and_mend(case, reads, link, hosts):
    who = " and the ".join(host.name for host in hosts)
    other = 2 if link is FIRST else 1
    events, start = Events(case.client), now(case)
    with link.shaped(hosts):
        wait_for_places(case, [other, other])
        reads.check_pause(f"when the {who} went silent", start, 1.5)
        events.wait_for("moved", cause="path_silent", from_local=link.client)
        resends, start = case.stats().resends, now(case)
    wait_for_places(case, [1, 2])
    check_deadline(case, "until it was balanced again", now(case) - start, 20)
    reads.check_pause("of the return", start, 1.5)
    events.wait_for("moved", cause="rebalanced", from_local=(SECOND, FIRST)[link is SECOND].client)
    check(case.stats().resends == resends, "the return sent a Call twice")


def run(case):
    cuts = [(FIRST, [case.client, case.server]), (SECOND, [case.client]), (FIRST, [case.server])]
    with (with_paths(case), case.mounted("nconnect=2", may_reconnect=True),
          free_to_move(case) as reads):
        wait_for_places(case, [1, 2])
        for link, hosts in cuts[:1] if case.short else cuts:
            cut_and_mend(case, reads, link, hosts)
