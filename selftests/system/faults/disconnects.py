# SPDX-License-Identifier: GPL-2.0-only
"""The client is disconnected again and again, and memory stays flat at both ends."""

from lib import memory
from lib.errors import check
from lib.record import RECORD, parse
from system.support.case import TRANSPORTS
from system.support.faults import connects, time_to_traffic, wait_until_released, writing

ROUND = 100
# Over 900 connections, one leaked page for each would be 3,600.
ALLOWED_GROWTH_KIB = {memory.in_objects: 2048, memory.in_all: 3072}


def disconnect(case, times):
    case.client.run(f"""
        address=$(echo {TRANSPORTS}/dstaddr)
        made() {{ grep -oP 'xprt:\\trdma( \\d+){{2}} \\K\\d+' /proc/self/mountstats; }}
        for _ in $(seq {times}); do
            before=$(made)
            echo {case.server.address} >$address
            while [ $(made) = $before ]; do sleep 0.05; done
        done""", 30 + 10 * times)
    time_to_traffic(case, case.client)


def run(case):
    rounds = [5] if case.short else [ROUND] * 10
    usage = []
    for times in rounds:
        with case.mounted(may_reconnect=True), writing(case):
            disconnect(case, times)
            check(connects(case) > times, f"only {connects(case)} connections")
        wait_until_released(case)
        usage.append({measure: case.pair.on_both(measure) for measure in ALLOWED_GROWTH_KIB})

    if not case.short:
        events = parse(case.client.run(f"cat {RECORD}/events"))
        others = sum(event["expected"] == "1" and "outage_ms" not in event for event in events)
        check(others == 512 and len(events) - others <= 512, "the history is not bounded")

    # KASAN's quarantine counts as slab memory. There, the scenario "leaks" does this job.
    if case.short or case.debug:
        return
    for measure, allowed in ALLOWED_GROWTH_KIB.items():
        readings = [after_round[measure] for after_round in usage]
        for side, first, last in zip(("client", "server"), readings[0], readings[-1]):
            case.note(f"the {side}'s kernel memory {measure.__name__} grew by {last - first} KiB")
            check(last - first <= allowed, f"the {side} leaks: {readings}")
