# SPDX-License-Identifier: GPL-2.0-only
"""The memory of a connection, device queues included, from what two guests have left."""

import time
from typing import NamedTuple

from guest.many_mounts import PER_MOUNT, steady_mounts
from guest.pair import PAIRINGS, Pair
from lib import budget, memory, mountstats, record
from lib.errors import check, wait_until
from system.support.faults import module_objects

from . import guests, work
from .report import Report, progress
from .sides import SIDES
from .work import KIB, MIB, WORKS, Work

COUNTS = (16, 160)
CREDITS, CALLS_TO_EARN_THEM = 64, 100
SECONDS_TO_REST, SECONDS_TO_SHRINK = 5, 30
# In MiB. Stock's client holds 4.7 on Linux 6.12.
LIMITS = {"client": 2.35, "server": 160 / KIB}
# For a client's connection that has carried no load.
UNUSED_CLIENT = 1.22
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


def _measure(pair: Pair, count: int, ours: bool) -> tuple[list[Phases], dict[str, int]]:
    """For each side. Then what each share of our server's budget held, long after the burst."""
    def look() -> None:
        used = pair.on_both(memory.in_all)
        phases.append([(now - then) / KIB / count for now, then in zip(used, before)])

    phases: list[list[float]] = []
    before = pair.on_both(memory.in_all)
    with steady_mounts(pair, count) as points:
        time.sleep(SECONDS_TO_REST)
        look()
        _burst(pair, points)
        deadline = time.monotonic() + SECONDS_TO_SHRINK
        look()
        time.sleep(max(deadline - time.monotonic(), 0))
        # First, since a look runs the shrinkers.
        shares = budget.used(pair.server) if ours else {}
        look()
    _wait_until_released(pair)
    look()
    return [Phases(*side) for side in zip(*phases)], shares


def _credits_of_a_lone_client(pair: Pair) -> int:
    """It makes one Call at a time, and those of its mount count too."""
    def calls() -> int:
        return mountstats.read(pair.client, pair.mount_point).transport["rpcsends"]

    pair.mount("3", "actimeo=0")
    # Opening the directory takes a few.
    work.run(pair, WORKS[-1], CALLS_TO_EARN_THEM - calls() - 5)
    credits = int(record.connections(pair.client, "client")[-1]["credits"])
    check(calls() <= CALLS_TO_EARN_THEM, f"the lone client made {calls()} Calls")
    pair.unmount()
    return credits


def _load(pair: Pair, module: str) -> None:
    """And warms up: what NFS and nfsd allocate once belongs to no connection."""
    pair.load(PAIRINGS[f"{module}/{module}"])
    with steady_mounts(pair, 1) as points:
        for action in ("read", "write"):
            work.run(pair, Work(action, action, MIB, 8, 16), 16, points)
    _wait_until_released(pair)


def _judge_server(report: Report, count: int, phases: Phases, shares: dict[str, int]) -> None:
    noise, for_credits = 1 / count, shares["credits"] / MIB / count
    report.target(phases.idle <= LIMITS["server"] + noise,
                  f"{count} idle connections: {LIMITS['server'] * KIB:.0f} KiB each, server")
    # This compares four readings.
    report.target(shares["messages"] == shares["transfers"] == 0 and
                  phases.later - phases.unmounted <= phases.idle + for_credits + 2 * noise,
                  f"{count} connections: {SECONDS_TO_SHRINK} s after a burst, the server holds "
                  f"only {for_credits:.2f} MiB more for each, for its credits; shares: {shares}")


def run(report: Report) -> None:
    results: dict[tuple[str, int, str], Phases] = {}
    with guests.running(guests.TIMING._replace(memory_mib=3072)) as pair, work.data_file(pair):
        for module, count in (("stock", COUNTS[0]), *(("ours", count) for count in COUNTS)):
            progress(f"memory of {count} connections of {module}")
            _load(pair, module)
            sides, shares = _measure(pair, count, module == "ours")
            results |= {(module, count, side): phases for side, phases in zip(SIDES, sides)}
            if module == "ours":
                _judge_server(report, count, results[module, count, "server"], shares)
        credits = _credits_of_a_lone_client(pair)
    report.target(credits >= CREDITS, f"one client alone has {CREDITS} credits within "
                                      f"{CALLS_TO_EARN_THEM} Calls, not {credits}")
    few, many = (results["ours", count, "client"] for count in COUNTS)
    for count, phases in zip(COUNTS, (few, many)):
        report.target(max(phases.idle, phases.later - phases.unmounted) <= LIMITS["client"],
                      f"{count} idle connections: {LIMITS['client']} MiB each, client")
    report.target(many.idle <= UNUSED_CLIENT,
                  f"a client's connection that has carried no load holds {UNUSED_CLIENT} MiB")
    report.target(many.idle <= 1.1 * few.idle,
                  "the client's memory grows no faster than its connections")
    for side in SIDES:
        ours, stock = (results[module, COUNTS[0], side] for module in ("ours", "stock"))
        report.target(ours.unmounted <= stock.unmounted + NOISE,
                      f"no more stays on the {side} after umount than with stock")
    report.table("MiB of kernel memory for each connection.",
                 ["Module", "Connections", "Side", "Idle", "After a burst",
                  f"{SECONDS_TO_SHRINK} s later", "Stays after umount"],
                 ([*map(str, key), *(f"{mib:.2f}" for mib in phases)]
                  for key, phases in results.items()))
