# SPDX-License-Identifier: GPL-2.0-only
"""nfsd restarts under 128 connections. It evicts none while they come back."""

import time
from collections import Counter

from guest.adapter.device import Adapter
from guest.many_mounts import many_mounts
from guest.qemu import Machine
from lib.errors import check, wait_until
from lib.record import Events, connections

VERSIONS = ("3",)
PAIRINGS = ("ours/ours",)
MACHINE = Machine(memory_mib=2048, adapter=Adapter())
# nfsd tolerates 64 connections that have shown no valid file handle yet.
CONNECTIONS = 128


def waiting(case):
    return sum(int(line["rpcs_waiting"]) + int(line["credits_used"]) > 0
               for line in connections(case.client, "client"))


def watch_until_served(case, events):
    """The server remembers only its latest events, so they are collected meanwhile."""
    history: dict[int, dict[str, str]] = {}

    def served():
        ended = not waiting(case)
        history.update((int(event["seq"]), event) for event in events.all())
        evicted = sum(event.get("cause") == "closed_by_nfsd" for event in history.values())
        check(not evicted, f"nfsd has evicted {evicted} connections")
        time.sleep(0 if ended else 1)
        return ended

    wait_until(served, "all connections to be served", 300)
    check(len(history) == max(history) - events.after, "some events were missed")
    return history.values()


def run(case):
    with many_mounts(case.pair, CONNECTIONS) as mounts:
        case.pair.stop_nfsd()
        users = mounts.use_all_at_once()
        wait_until(lambda: waiting(case) == CONNECTIONS, "an RPC to wait on each transport", 120)
        events, start = Events(case.server), time.monotonic()
        case.pair.start_nfsd()
        history = watch_until_served(case, events)
        users.wait()
        causes = Counter(event["cause"] for event in history if "cause" in event)
        case.note(f"all were served after {time.monotonic() - start:.1f} s; "
                  f"attempts that the server saw fail: {dict(causes)}")
        check(all(one["connect_count"] > 1 for one in mounts.transports()), "one did not come back")
    case.pair.end_grace()
