# SPDX-License-Identifier: GPL-2.0-only
"""With many connections: the cost of an RPC, and the latency of a quiet client."""

from guest.many_mounts import PER_MOUNT, steady_mounts
from guest.pair import PAIRINGS, Pair

from . import guests, work
from .memory import COUNTS
from .report import Report, progress
from .work import KIB, WORKS, Speed, Work

SMALL_READ, GETATTR = WORKS[0], WORKS[-1]
# Keeps 16 Calls on each connection of one mount.
BUSY = Work("busy", "read", 4 * KIB, 16 * PER_MOUNT, 20000)
QUIET_OPERATIONS = 200
FLAT = 1.05


def _quiet_beside_busy(pair: Pair, busy_point: str) -> tuple[Speed, Speed]:
    def calls() -> int:
        return pair.server.number("cat /proc/sys/sunrpc/svc_rdma/rdma_stat_recv")

    with work.mounted(pair, GETATTR, "3", least=QUIET_OPERATIONS):
        before = calls()
        busy = work.start(pair, BUSY, BUSY.operations, [busy_point])
        while calls() < before + 2 * BUSY.depth:
            busy.check_running()
        quiet = work.run(pair, GETATTR, QUIET_OPERATIONS)
        busy.check_running()
        return quiet, work.finish(busy)


def run(report: Report) -> None:
    rows = []
    costs = {}
    machine = guests.COUNTING._replace(memory_mib=3072)
    with guests.running(machine, one_guest=True) as pair, work.data_file(pair):
        for module in ("stock", "ours"):
            pair.load(PAIRINGS[f"{module}/{module}"])
            for count in COUNTS:
                progress(f"{count} connections of {module}")
                with steady_mounts(pair, count) as points:
                    work.run(pair, SMALL_READ, 20 * count, points)
                    cost = work.run(pair, SMALL_READ, SMALL_READ.operations, points)
                    quiet, busy = _quiet_beside_busy(pair, points[0])
                costs[module, count] = cost.thousands_of_instructions
                rows.append([module, str(count), f"{costs[module, count]:.1f}",
                             *(f"{speed.p99_seconds * 1e3:.1f}" for speed in (busy, quiet))])
                if module == "ours":
                    report.target(quiet.p99_seconds < busy.p99_seconds,
                                  f"{count} connections: a quiet client does not wait its turn "
                                  "behind all the Calls of a busy one")
    report.target(costs["ours", COUNTS[1]] <= FLAT * costs["ours", COUNTS[0]],
                  "the cost of an RPC stays flat")
    report.table("Many connections, in one guest. Latencies are in millions of instructions.",
                 ["Module", "Connections", f"{SMALL_READ.name}, thousands", "Busy client, p99",
                  "Quiet client, p99"], rows)
