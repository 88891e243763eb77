# SPDX-License-Identifier: GPL-2.0-only
"""Rates and latencies by the wall clock, from runs that alternate between the modules."""

from collections.abc import Sequence

from rig.pair import PAIRINGS, Pair

from . import work
from .work import Speed, Work

ROUNDS = 5
# Of the operations that the instruction count uses.
SHARE = 4

# By module and work: one for each round.
Speeds = dict[str, dict[str, list[Speed]]]


def measure(pair: Pair, works: Sequence[Work]) -> Speeds:
    results: Speeds = {module: {one.name: [] for one in works} for module in ("stock", "ours")}
    with work.data_file(pair):
        for number in range(ROUNDS):
            print(f"# wall-clock round {number + 1} of {ROUNDS}", flush=True)
            for module in sorted(results, reverse=number % 2 == 0):
                pair.load(PAIRINGS[f"{module}/{module}"])
                for one in works:
                    with work.mounted(pair, one, "3"):
                        results[module][one.name].append(
                            work.run(pair, one, one.operations // SHARE))
    return results
