# SPDX-License-Identifier: GPL-2.0-only
"""Rates and latencies by the wall clock, from runs that alternate between two transports."""

from collections import defaultdict
from statistics import median
from typing import NamedTuple

from guest.pair import PAIRINGS, Pair

from . import guests, work
from .report import Report, progress
from .work import WORKS, Speed, Work

TCP, LOADED = "TCP", "RDMA"
# These are loaded on both sides in turn.
MODULES = ("stock", "ours")
# Fewer have no 99th percentile.
MIN_OPERATIONS = 100

# By transport and work: one for each round.
Speeds = dict[tuple[str, Work], list[Speed]]


class Plan(NamedTuple):
    transports: tuple[str, str] = MODULES
    version: str = "3"
    rounds: int = 5
    # Of each run, roughly.
    seconds: float = 2


def _measure(pair: Pair, plan: Plan) -> Speeds:
    speeds: Speeds = defaultdict(list)
    operations: dict[Work, int] = {}
    with work.data_file(pair):
        for number in range(plan.rounds):
            progress(f"wall-clock round {number + 1} of {plan.rounds}")
            for transport in plan.transports[::-1] if number % 2 else plan.transports:
                if transport in MODULES:
                    pair.load(PAIRINGS[f"{transport}/{transport}"])
                for one in WORKS:
                    with work.mounted(pair, one, plan.version, transport == TCP,
                                      operations.get(one, MIN_OPERATIONS)) as warm_up:
                        count = operations.setdefault(
                            one, max(int(warm_up.per_second * plan.seconds), MIN_OPERATIONS))
                        speeds[transport, one].append(work.run(pair, one, count))
    return speeds


def compare(report: Report, where: str, pair: Pair, plan: Plan) -> None:
    speeds = _measure(pair, plan)
    old, new = plan.transports
    rows = []
    for one in WORKS:
        both = speeds[old, one], speeds[new, one]
        ratios = [second.per_second / first.per_second for first, second in zip(*both)]
        rows.append([one.name, *(f"{median(s.per_second for s in runs):,.0f}" for runs in both),
                     f"{median(ratios):.2f}", f"{min(ratios):.2f} to {max(ratios):.2f}",
                     *(f"{median(s.p99_seconds for s in runs) * 1e3:.3g}" for runs in both)])
    report.table(f"Wall clock, {where}, NFSv{plan.version}: medians of {plan.rounds} alternating "
                 f"runs. Ratio: the rate of {new} / that of {old}.",
                 ["Work", f"{old}, 1/s", f"{new}, 1/s", "Ratio", "Spread",
                  f"{old}, p99 ms", f"{new}, p99 ms"], rows)


def run(report: Report) -> None:
    with guests.running(guests.TIMING) as pair:
        compare(report, "two guests", pair, Plan())
