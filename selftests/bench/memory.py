# SPDX-License-Identifier: GPL-2.0-only
"""The memory of a connection, device queues included, from what two guests have left."""

import time

from rig import record
from rig.host import Host
from rig.pair import PAIRINGS, Pair

from . import guests, mounts, work
from .report import Report, progress
from .sides import SIDES
from .work import KIB, MIB, Work

COUNTS = (16, 160)
MIN_CREDITS = 64
SECONDS_TO_SHRINK = 30
# Half of what stock holds on Linux 6.12, in MiB.
LIMITS = {"client": 2.4, "server": 1.2}
CASES = (("stock", COUNTS[0]), *(("ours", count) for count in COUNTS))


def _burst(pair: Pair, points: list[str]) -> None:
    """One mount uses all its credits. Several share a quarter of that, since with more queue pairs
    at work soft-RoCE runs out of retries, under stock too."""
    each = len(points) * mounts.PER_MOUNT
    small, large = (1024, 64) if len(points) == 1 else (256, 16)
    for one in (Work("small", "write", 4 * KIB, small, 4 * small),
                *(Work(action, action, MIB, large, max(each, large))
                  for action in ("write", "read"))):
        work.run(pair, one, one.operations, points)


def _kernel_mib(host: Host) -> float:
    """All that is neither free, nor a file's, nor a program's. Each CPU hides some free pages."""
    return host.number("""
        echo 3 >/proc/sys/vm/drop_caches
        awk '/^MemTotal:/ { used += $2 } $1 == "count:" { used -= 4 * $2 }
             /^(MemFree|Buffers|Cached|AnonPages|SReclaimable):/ { used -= $2 }
             END { print used }' /proc/zoneinfo /proc/meminfo""") / KIB


def _fewest_credits(pair: Pair) -> int:
    return min(int(line["credits"]) for line in record.connections(pair.client, "client"))


def _measure(pair: Pair, count: int, ours: bool) -> tuple[list[list[float]], int]:
    """MiB for each connection and side: idle, after a burst, and later. Then the lowest grant."""
    def each() -> list[float]:
        return [(now - then) / count for now, then in zip(pair.on_both(_kernel_mib), before)]

    before = pair.on_both(_kernel_mib)
    with mounts.connections(pair, count) as points:
        phases = [each()]
        grants = [_fewest_credits(pair)] if ours else [0]
        _burst(pair, points)
        deadline = time.monotonic() + SECONDS_TO_SHRINK
        phases.append(each())
        while time.monotonic() < deadline - 5:
            grants += [_fewest_credits(pair)] if ours else []
            time.sleep(2)
        time.sleep(max(deadline - time.monotonic(), 0))
        phases.append(each())
    return phases, min(grants)


def _warm_up(pair: Pair) -> None:
    """What NFS and nfsd allocate once belongs to no connection."""
    with mounts.connections(pair, 1) as points:
        _burst(pair, points)
    time.sleep(5)


def run(report: Report) -> None:
    rows = []
    idle: dict[tuple[int, str], float] = {}
    with guests.running(guests.TIMING._replace(memory_mib=3072)) as pair, work.data_file(pair):
        for module, count in CASES:
            progress(f"memory of {count} connections of {module}")
            pair.load(PAIRINGS[f"{module}/{module}"])
            _warm_up(pair)
            phases, credits = _measure(pair, count, module == "ours")
            for side, figures in zip(SIDES, zip(*phases)):
                rows.append([module, str(count), side, *(f"{mib:.2f}" for mib in figures)])
                if module == "ours":
                    idle[count, side] = figures[0]
                    report.target(max(figures[0], figures[2]) <= LIMITS[side],
                                  f"{count} idle connections: {LIMITS[side]} MiB each, {side}")
            if module == "ours":
                report.target(credits >= MIN_CREDITS, f"{count} connections: 64 credits each")
    for side in SIDES:
        report.target(idle[COUNTS[1], side] <= 1.1 * idle[COUNTS[0], side],
                      f"the {side}'s memory grows no faster than its connections")
    report.table("MiB of kernel memory for each connection.",
                 ["Module", "Connections", "Side", "Idle", "After a burst",
                  f"{SECONDS_TO_SHRINK} s later"], rows)
