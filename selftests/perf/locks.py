# SPDX-License-Identifier: GPL-2.0-only
"""Whether connections share a lock of ours, by lockdep's trace on the debug kernel."""

import time
from collections import Counter
from collections.abc import Callable

from guest.many_mounts import steady_mounts
from guest.pair import PAIRINGS, Pair
from guest.qemu import Machine
from lib.errors import check
from lib.trace import tracing

from . import guests, work
from .report import Report
from .work import KIB, Work

OPERATIONS = 100
IDLE_SECONDS = 10
LOAD = [Work(action, action, size, 8, OPERATIONS) for action in ("read", "write")
        for size in (4 * KIB, 64 * KIB)]
# Lockdep also reports each run of a work item, as a lock that excludes nothing.
OUR_LOCKS = ('(name ~ "rpcrdma_*" && name != "rpcrdma_poll" && name != "rpcrdma_tick" && '
             'name != "rpcrdma_refill") || name ~ "journals_mutex"')


def _taken(pair: Pair, action: Callable[[], object]) -> tuple[Counter[tuple[str, str]], float]:
    """How often each lock was taken, by its address and its class, and in how many seconds."""
    with tracing(pair.server, "lock/lock_acquire", only=OUR_LOCKS) as trace:
        start = time.monotonic()
        action()
        events = [event.split() for event in trace.find("lock_acquire")]
        return Counter((words[0], words[-1]) for words in events), time.monotonic() - start


def _busy_locks(pair: Pair, point: str) -> dict[str, str]:
    """The classes, by address, of the locks that work on this mount takes for its RPCs."""
    # The ticks of the other mount take its locks too, and on a busy host as often as the work.
    by_ticks, idle_seconds = _taken(pair, lambda: time.sleep(IDLE_SECONDS))
    taken, seconds = _taken(
        pair, lambda: [work.run(pair, one, one.operations, [point]) for one in LOAD])
    return {address: name for (address, name), times in taken.items()
            if times - by_ticks[address, name] * seconds / idle_seconds >= OPERATIONS}


def run(report: Report) -> None:
    """Two connections work in turn, at both their ends. A shared lock would be busy for both."""
    rows = []
    for cpus in (2, 4):
        with guests.running(Machine(cpus), one_guest=True, flavour="debug") as pair:
            pair.load(PAIRINGS["ours/ours"])
            with work.data_file(pair), steady_mounts(pair, 2, per_mount=1) as points:
                first, second = (_busy_locks(pair, point) for point in points)
        for locks in (first, second):
            check({"rpcrdma_send", "rpcrdma_calls", "rpcrdma_dispatch"} <= set(locks.values()),
                  f"the trace has only {locks}")
        shared = sorted(first[address] for address in first if address in second)
        report.target(not shared, f"{cpus} CPUs: no shared lock")
        rows.append([str(cpus), str(len(first)), str(len(second)), " ".join(shared) or "none"])
    report.table("The locks of ours that RPCs take.",
                 ["CPUs", "On one connection", "On another", "On both"], rows)
