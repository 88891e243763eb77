# SPDX-License-Identifier: GPL-2.0-only
"""The memory of a connection, device queues included, from what two guests have left."""

import time
from typing import NamedTuple

from guest.many_mounts import PER_MOUNT, steady_mounts
from guest.pair import PAIRINGS, Pair
from lib import memory, record
from lib.errors import wait_until
from system.support.faults import module_objects

from . import guests, work
from .report import Report, progress
from .sides import SIDES
from .work import KIB, MIB, Work

COUNTS = (16, 160)
MIN_CREDITS = 64
SECONDS_TO_SHRINK = 30
# Half of what stock holds on Linux 6.12, in MiB.
LIMITS = {"client": 2.35, "server": 1.17}
# Two readings of an idle host differ by up to 1 MiB.
NOISE = 1 / COUNTS[0]


class Phases(NamedTuple):
    """MiB for each connection of one side, above what its host used before."""
    idle: float
    after_burst: float
    later: float
    # What the burst has left to the host: nfsd's cache of Replies, idle workers, partial slabs.
    unmounted: float


def _burst(pair: Pair, points: list[str]) -> None:
    """One mount uses all its credits. Several share a quarter of that, since with more queue pairs
    at work soft-RoCE runs out of retries, under stock too."""
    each = len(points) * PER_MOUNT
    small, large = (1024, 64) if len(points) == 1 else (256, 16)
    for one in (Work("small", "write", 4 * KIB, small, 4 * small),
                *(Work(action, action, MIB, large, max(each, large))
                  for action in ("read", "write"))):
        work.run(pair, one, one.operations, points)


def _wait_until_released(pair: Pair) -> None:
    wait_until(lambda: not any(pair.on_both(module_objects)), "the connections to go")
    # RCU frees the rest.
    time.sleep(3)


def _measure(pair: Pair, count: int, ours: bool) -> tuple[list[Phases], list[int]]:
    """For each side. Then the grants that our client was seen to have."""
    def look() -> None:
        used = pair.on_both(memory.in_all)
        phases.append([(now - then) / KIB / count for now, then in zip(used, before)])

    def note_grants() -> None:
        if ours:
            grants.extend(int(one["credits"]) for one in record.connections(pair.client, "client"))

    phases: list[list[float]] = []
    grants: list[int] = []
    before = pair.on_both(memory.in_all)
    with steady_mounts(pair, count) as points:
        look()
        note_grants()
        _burst(pair, points)
        deadline = time.monotonic() + SECONDS_TO_SHRINK
        look()
        while time.monotonic() < deadline - 5:
            note_grants()
            time.sleep(2)
        time.sleep(max(deadline - time.monotonic(), 0))
        look()
    _wait_until_released(pair)
    look()
    return [Phases(*side) for side in zip(*phases)], grants


def _load(pair: Pair, module: str) -> None:
    """And warms up: what NFS and nfsd allocate once belongs to no connection."""
    pair.load(PAIRINGS[f"{module}/{module}"])
    with steady_mounts(pair, 1) as points:
        for action in ("read", "write"):
            work.run(pair, Work(action, action, MIB, 8, 16), 16, points)
    _wait_until_released(pair)


def run(report: Report) -> None:
    results: dict[tuple[str, int, str], Phases] = {}
    with guests.running(guests.TIMING._replace(memory_mib=3072)) as pair, work.data_file(pair):
        for module, count in (("stock", COUNTS[0]), *(("ours", count) for count in COUNTS)):
            progress(f"memory of {count} connections of {module}")
            _load(pair, module)
            sides, grants = _measure(pair, count, module == "ours")
            results |= {(module, count, side): phases for side, phases in zip(SIDES, sides)}
            if module == "ours":
                report.target(min(grants) >= MIN_CREDITS, f"{count} connections: 64 credits each")
    for side in SIDES:
        few, many = (results["ours", count, side] for count in COUNTS)
        for count, phases in zip(COUNTS, (few, many)):
            report.target(max(phases.idle, phases.later - phases.unmounted) <= LIMITS[side],
                          f"{count} idle connections: {LIMITS[side]} MiB each, {side}")
        report.target(few.unmounted <= results["stock", COUNTS[0], side].unmounted + NOISE,
                      f"no more stays on the {side} after umount than with stock")
        report.target(many.idle <= 1.1 * few.idle,
                      f"the {side}'s memory grows no faster than its connections")
    report.table("MiB of kernel memory for each connection.",
                 ["Module", "Connections", "Side", "Idle", "After a burst",
                  f"{SECONDS_TO_SHRINK} s later", "Stays after umount"],
                 ([*map(str, key), *(f"{mib:.2f}" for mib in phases)]
                  for key, phases in results.items()))
