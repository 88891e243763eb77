# SPDX-License-Identifier: GPL-2.0-only
"""The instructions of the one worker that takes a connection's completions."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from statistics import median

from guest.adapter.device import Adapter
from guest.pair import PAIRINGS, Pair
from lib import budget
from lib.errors import check
from system.support.faults import setting

from . import guests, lockstep
from .adapter import BOOTS, LARGE, OTHER_MEMORY
from .lockstep import SIDES
from .report import Report, progress
from .work import Work

DIRECT = [one for one in (*LARGE, *OTHER_MEMORY) if one.memory != "buffered"]
SCATTERED = [one for one in DIRECT if one.memory == "scattered"]
# Each run starts after a pause in which the server has trimmed its pools, so it must be long.
OPERATIONS_PER_DEPTH = 50
# The work function of each module, in /proc/kallsyms.
POLL_FUNCTIONS = {"stock": r" ib_cq_poll_work\s", "ours": r" t _ZZ.*6Poller4pollEv.*_FUN"}
# Mounts of different versions share no connection.
CROWD_MOUNTS = {version: f"/run/crowd-{version}" for version in ("4.1", "4.2")}
LARGE_BUDGET_MIB = 4096

# Thousands for each operation, by module, work and side.
Counts = dict[tuple[str, Work, str], float]
Mount = Callable[[Pair], contextlib.AbstractContextManager[None]]


def _at_depths(works: Sequence[Work], *depths: int) -> list[Work]:
    return [one._replace(name=f"{one.name.removesuffix(f', depth {one.depth}')}, depth {depth}",
                         depth=depth, operations=OPERATIONS_PER_DEPTH * depth)
            for depth in depths for one in works]


def _load_with_meter(pair: Pair, module: str) -> None:
    pair.load(PAIRINGS[f"{module}/{module}"])
    pair.on_both(lambda host: guests.meter_work_function(host, POLL_FUNCTIONS[module]))


def _count_in_one_boot(works: Sequence[Work], adapter: Adapter, our_mount: Mount) -> Counts:
    counts = {}
    mounts: dict[str, Mount] = {"stock": lockstep.mounted, "ours": our_mount}
    with lockstep.running(adapter) as pair:
        for due in lockstep.by_memory(pair, works):
            for module, mounted in mounts.items():
                progress(f"counting the poll of {module}")
                _load_with_meter(pair, module)
                with mounted(pair):
                    for one in due:
                        for side, cost in zip(SIDES, lockstep.measure(pair, one)):
                            counts[module, one, side] = cost.counters["poll_ns"] / 1000
    return counts


def _measure(report: Report, label: str, works: Sequence[Work], adapter: Adapter = Adapter(),
             our_mount: Mount = lockstep.mounted) -> Counts:
    boots = [_count_in_one_boot(works, adapter, our_mount) for _ in range(BOOTS)]
    counts = {key: median(boot[key] for boot in boots) for key in boots[0]}
    report.table(f"Thousands of instructions in the poll for each operation, {label}: "
                 f"stock / ours, medians of {BOOTS} boots.",
                 ["Work", "Client", "Server"],
                 ([one.name, *(f"{counts['stock', one, side]:.2f} / {counts['ours', one, side]:.2f}"
                               for side in SIDES)] for one in works))
    return counts


def run(report: Report) -> None:
    for label, works, adapter in (
            ("without an IOMMU", _at_depths(DIRECT, 4, 16), Adapter()),
            ("behind an IOMMU", _at_depths(DIRECT, 4), Adapter(iommu="lazy"))):
        counts = _measure(report, label, works, adapter)
        for one, side in itertools.product(works, SIDES):
            report.target(0 < counts["ours", one, side] <= counts["stock", one, side],
                          f"{one.name}, {label}, {side}: "
                          "the poll does no more than stock's handlers")


@contextlib.contextmanager
def _mounted_with_large_budget(pair: Pair) -> Iterator[None]:
    with setting(pair.server, budget.SYSCTL, LARGE_BUDGET_MIB), lockstep.mounted(pair):
        yield


@contextlib.contextmanager
def _mounted_in_a_crowd(pair: Pair) -> Iterator[None]:
    """Under the least budget, 32 connections are a crowd, and the next gets a short Send Queue."""
    with contextlib.ExitStack() as mount:
        with setting(pair.server, budget.SYSCTL, budget.LEAST_MIB):
            for version, point in CROWD_MOUNTS.items():
                command = pair.mount_command(version, "nconnect=16", point=point)
                pair.client.run(f"mkdir {point}; {command}")
            share = budget.shares(pair.server)["connections"]
            check(share.used >= share.limit // 16, f"those connections are no crowd: {share}")
            mount.enter_context(lockstep.mounted(pair))
            pair.client.run(f"umount {' '.join(CROWD_MOUNTS.values())}")
        yield


def run_limits(report: Report) -> None:
    """Where the server's poll loses its lead."""
    _measure(report, "with a short Send Queue", _at_depths(SCATTERED, 4, 16),
             our_mount=_mounted_in_a_crowd)
    _measure(report, "at great depths", _at_depths(SCATTERED, 32, 64))
    _measure(report, f"with a budget of {LARGE_BUDGET_MIB} MiB", _at_depths(SCATTERED, 64),
             our_mount=_mounted_with_large_budget)
