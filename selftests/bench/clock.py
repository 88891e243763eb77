# SPDX-License-Identifier: GPL-2.0-only
"""Rates and latencies by the wall clock, from runs that alternate between two transports."""

from collections import defaultdict
from collections.abc import Callable
from statistics import median

from rig.pair import PAIRINGS, Pair

from . import guests, work
from .report import Report, progress
from .work import WORKS, Speed, Work

ROUNDS = 5
TCP = "TCP"

# By transport and work: one for each round.
Speeds = dict[tuple[str, Work], list[Speed]]


def _measure(pair: Pair, version: str, transports: tuple[str, str],
             select: Callable[[str], None], operations: Callable[[Work], int]) -> Speeds:
    speeds: Speeds = defaultdict(list)
    with work.data_file(pair):
        for number in range(ROUNDS):
            progress(f"wall-clock round {number + 1} of {ROUNDS}")
            for transport in transports[::-1] if number % 2 else transports:
                select(transport)
                for one in WORKS:
                    with work.mounted(pair, one, version, transport == TCP):
                        speeds[transport, one].append(work.run(pair, one, operations(one)))
    return speeds


def _tabulate(report: Report, where: str, speeds: Speeds, old: str, new: str) -> None:
    rows = []
    for one in WORKS:
        both = speeds[old, one], speeds[new, one]
        ratios = [second.per_second / first.per_second for first, second in zip(*both)]
        rows.append([one.name, *(f"{median(s.per_second for s in runs):,.0f}" for runs in both),
                     f"{median(ratios):.2f}", f"{min(ratios):.2f} to {max(ratios):.2f}",
                     *(f"{median(s.p99_seconds for s in runs) * 1e3:.3g}" for runs in both)])
    report.table(f"Wall clock, {where}: medians of {ROUNDS} alternating runs. "
                 f"Ratio: the rate of {new} / that of {old}.",
                 ["Work", f"{old}, 1/s", f"{new}, 1/s", "Ratio", "Spread",
                  f"{old}, p99 ms", f"{new}, p99 ms"], rows)


def run(report: Report) -> None:
    with guests.running(guests.TIMING) as pair:
        speeds = _measure(pair, "3", ("stock", "ours"),
                          lambda module: pair.load(PAIRINGS[f"{module}/{module}"]),
                          lambda one: one.operations // (10 if one.size == work.MIB else 4))
    _tabulate(report, "two guests", speeds, "stock", "ours")


def run_on_hosts(report: Report, pair: Pair, version: str, scale: int, swap: bool) -> None:
    """Ours beside stock if the modules may be swapped, and else the loaded ones beside TCP."""
    def select(transport: str) -> None:
        if swap:
            pair.load(PAIRINGS[f"{transport}/{transport}"])

    transports = ("stock", "ours") if swap else (TCP, str(pair.pairing()))
    speeds = _measure(pair, version, transports, select,
                      lambda one: max(one.operations * scale // 100, one.depth))
    _tabulate(report, f"two hosts, NFSv{version}", speeds, *transports)
