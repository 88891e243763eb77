# SPDX-License-Identifier: GPL-2.0-only
"""Whether connections share a lock of ours, by lockdep's trace on the debug kernel."""

from collections import Counter, defaultdict

from rig.errors import check
from rig.guest import Machine
from rig.pair import PAIRINGS
from rig.trace import tracing

from . import guests, mounts, work
from .report import Report
from .work import KIB, Work

CONNECTIONS = 4
LOAD = [Work(action, action, size, 8, 48) for action in ("read", "write")
        for size in (4 * KIB, 64 * KIB)]
# Lockdep also reports each run of a work item, as a lock that excludes nothing.
OUR_LOCKS = ('(name ~ "rpcrdma_*" && name != "rpcrdma_poll" && name != "rpcrdma_tick") || '
             'name ~ "journals_mutex"')


def _busiest_shares(events: list[str]) -> dict[str, float]:
    """For each class of lock, the part of its acquisitions that one lock gets."""
    classes: dict[str, Counter[str]] = defaultdict(Counter)
    for event in events:
        address, *_, name = event.split()
        classes[name][address] += 1
    return {name: max(locks.values()) / locks.total() for name, locks in classes.items()}


def run(report: Report) -> None:
    """Even load gives each connection's own lock a quarter. A shared one would get it all."""
    rows = []
    for cpus in (2, 4):
        with guests.running(Machine(cpus), one_guest=True, flavour="debug") as pair:
            pair.load(PAIRINGS["ours/ours"])
            with (work.data_file(pair), mounts.connections(pair, CONNECTIONS) as points,
                  tracing(pair.server, "lock/lock_acquire", only=OUR_LOCKS) as trace):
                for one in LOAD:
                    work.run(pair, one, one.operations, points)
                events = trace.find("lock_acquire")
        shares = _busiest_shares(events)
        check({"rpcrdma_send", "rpcrdma_calls", "rpcrdma_handover"} <= set(shares),
              f"the trace has only {list(shares)}")
        report.target(max(shares.values()) < 2 / CONNECTIONS, f"{cpus} CPUs: no shared lock")
        rows.append([str(cpus), f"{len(events):,}", " ".join(sorted(shares)),
                     f"{max(shares.values()):.0%}"])
    report.table(f"Our locks under load on {CONNECTIONS} connections.",
                 ["CPUs", "Acquisitions", "Classes", "Largest share of one lock in its class"],
                 rows)
