# SPDX-License-Identifier: GPL-2.0-only
"""Neither a frozen nfsd nor a little loss on both links sends the transports back and forth."""

import time

from guest.pair import OUR_CLIENT
from lib.errors import check
from lib.record import Events
from lib.two_links import FIRST, SECOND
from system.support.disk import frozen_export, slow_export, stuck_threads
from system.support.paths import (TWO_PORTS, free_to_move, moves, transports, wait_for_places,
                                  with_paths)

PAIRINGS = OUR_CLIENT
MACHINE = TWO_PORTS
KERNELS = ("stock",)


def freeze(case):
    with slow_export(case), case.mounted("nconnect=2"):
        case.client.run(f"cd {case.on_client}; touch $(seq 12)")
        wait_for_places(case, [1, 2])
        with frozen_export(case):
            writers = case.client.start(f"""
                for n in $(seq 12); do chmod 600 {case.on_client}/$n & done; wait""")
            time.sleep(5 if case.short else 30)
            check(stuck_threads(case) == 8, "nfsd is not frozen")
        writers.wait()
        check(moves(case) == 0, "a frozen nfsd moved a transport")


def lose_packets(case):
    hosts = [case.client, case.server]
    with case.mounted("nconnect=2", may_reconnect=True), free_to_move(case) as reads:
        wait_for_places(case, [1, 2])
        events = Events(case.client)
        with FIRST.shaped(hosts, "loss 1%"), SECOND.shaped(hosts, "loss 1%"):
            time.sleep(10 if case.short else 60)
        reads.wait_for_progress()
        for line in transports(case):
            causes = [event["cause"] for event in events.all("moved", id=line["id"])]
            case.note(f"the moves of transport {line['id']} with 1% loss: {causes}")
            check(len(causes) - causes.count("retries_exhausted") <= 2, "too many moves")


def run(case):
    with with_paths(case):
        freeze(case)
        lose_packets(case)
