# SPDX-License-Identifier: GPL-2.0-only
"""The instructions of the client and of the server on the emulated adapter: the main measure."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import geometric_mean, median
from typing import NamedTuple

from guest.adapter.device import Adapter
from guest.pair import PAIRINGS, Pair
from lib import cache

from . import chart, lockstep
from .lockstep import SIDES, Cost
from .report import Report, progress
from .work import KIB, MIB, Work

# The floors and goals are for this series, NFSv3 and no IOMMU. Elsewhere no row may be behind.
TARGET_SERIES = "6.12"
MIXED_FLOOR = 0.98
# In the place of a pairing: ours at both ends, and a table with two paths.
WITH_PATHS = "ours/ours, two paths"
# How workers preempt each other differs from one boot to the next, and changes counts by 2 to 5%.
BOOTS = 3
CHART = cache.TOP / "Documentation/admin/instructions.svg"


class Target(NamedTuple):
    """For stock's instructions divided by ours."""
    floor: float
    goal: float


# For each of SIDES.
TARGETS = {
    Work("4 KiB read, depth 1", "read", 4 * KIB, 1, 400): (Target(1.12, 1.25), Target(1.9, 2.1)),
    Work("4 KiB write, depth 1", "write", 4 * KIB, 1, 400): (Target(1.1, 1.25), Target(2.5, 2.8)),
    Work("4 KiB read, depth 16", "read", 4 * KIB, 16, 1600): (Target(1, 1.08), Target(1.22, 1.35)),
    Work("4 KiB write, depth 16", "write", 4 * KIB, 16, 1600): (Target(1, 1.08), Target(1.55, 1.7)),
    Work("16 KiB read, depth 1", "read", 16 * KIB, 1, 400): (Target(1.12, 1.25), Target(1.5, 1.9)),
    Work("64 KiB read, depth 4", "read", 64 * KIB, 4, 800): (Target(1, 1.06), Target(1.15, 1.35)),
    Work("1 MiB read, depth 4", "read", MIB, 4, 60): (Target(1.02, 1.08), Target(1.08, 1.3)),
    Work("1 MiB write, depth 4", "write", MIB, 4, 60): (Target(1.02, 1.08), Target(1.25, 1.32)),
}
WORKS = tuple(TARGETS)
LARGE = tuple(one for one in WORKS if one.size == MIB)
OTHER_MEMORY = (
    Work("1 MiB read, scattered pages", "scattered-read", MIB, 4, 60),
    Work("1 MiB write, scattered pages", "scattered-write", MIB, 4, 60),
    Work("1 MiB read, buffered", "buffered-read", MIB, 1, 48),
    Work("1 MiB write, buffered", "buffered-write", MIB, 1, 48),
)
COUNTERS = {"requests": "Work requests", "sges": "Scatter entries", "interrupts": "Interrupts",
            "ctxt": "Context switches", "copied": "Bytes copied"}


class Series(NamedTuple):
    pairing: str
    version: str
    works: Sequence[Work]


class Results:
    def __init__(self, adapter: Adapter, plan: Sequence[Series]) -> None:
        self._costs: dict[tuple[str, str, Work, str], list[Cost]] = defaultdict(list)
        for boot in range(BOOTS):
            with lockstep.running(adapter) as pair:
                for due in lockstep.by_memory(pair, [one for _, _, works in plan for one in works]):
                    # Neither module always finds the guests fresh.
                    self._measure(pair, boot, plan[::-1] if boot % 2 else plan, due)

    def _measure(self, pair: Pair, boot: int, plan: Sequence[Series], due: list[Work]) -> None:
        loaded = None
        for pairing, version, planned in plan:
            if not (works := [one for one in planned if one in due]):
                continue
            progress(f"boot {boot + 1} of {BOOTS}: {pairing}, NFSv{version}")
            if pairing != loaded:
                pair.load(PAIRINGS[(loaded := pairing).partition(",")[0]])
            with lockstep.mounted(pair, version, pairing == WITH_PATHS):
                for one in works:
                    for side, cost in zip(SIDES, lockstep.measure(pair, one)):
                        self._costs[pairing, version, one, side].append(cost)

    def thousands(self, pairing: str, version: str, one: Work, side: str) -> float:
        return median(cost.thousands for cost in self._costs[pairing, version, one, side])

    def counter(self, pairing: str, one: Work, side: str, name: str) -> float:
        return median(cost.counters[name] for cost in self._costs[pairing, "3", one, side])

    def ratio(self, one: Work, side: str, version: str = "3", pairing: str = "ours/ours") -> float:
        return (self.thousands("stock/stock", version, one, side)
                / self.thousands(pairing, version, one, side))

    def cells(self, one: Work, side: str, version: str = "3") -> list[str]:
        stock, ours = (self.thousands(pairing, version, one, side)
                       for pairing in ("stock/stock", "ours/ours"))
        return [f"{stock:,.1f} / {ours:,.1f}", f"{stock / ours:.3f}"]


def _both_modules(*runs: tuple[str, Sequence[Work]]) -> list[Series]:
    return [Series(pairing, *run) for pairing in ("stock/stock", "ours/ours") for run in runs]


def _title(setting: str) -> str:
    return (f"Thousands of instructions for each operation, Linux {cache.SERIES}, {setting}: "
            f"stock / ours, medians of {BOOTS} boots.")


def _report_never_behind(report: Report, results: Results, setting: str, works: Sequence[Work],
                         version: str = "3") -> None:
    for one in works:
        for side in SIDES:
            report.target(results.ratio(one, side, version) >= 1,
                          f"{one.name}, {setting}: our {side} is not behind")
    report.table(_title(setting), ["Work", "Client", "Ratio", "Server", "Ratio"],
                 ([one.name, *results.cells(one, "client", version),
                   *results.cells(one, "server", version)] for one in works))


def _report_targets(report: Report, results: Results) -> None:
    rows = []
    for one, targets in TARGETS.items():
        row = [one.name]
        for side, (floor, goal) in zip(SIDES, targets):
            ratio = results.ratio(one, side)
            report.target(ratio >= floor, f"{one.name}, {side}: ratio {floor:.2f}")
            row += [*results.cells(one, side), f"{floor:.2f}",
                    f"{goal:.2f}{'' if ratio >= goal else ', missed'}"]
        rows.append(row)
    report.table(_title("NFSv3"), ["Work", "Client", "Ratio", "Floor", "Goal",
                                   "Server", "Ratio", "Floor", "Goal"], rows)
    CHART.write_text(chart.draw(
        {one.name: [1 / results.ratio(one, side) for side in SIDES] for one in WORKS},
        f"Linux {cache.SERIES}, NFSv3, an emulated adapter in QEMU"))
    progress(f"drew {CHART.relative_to(cache.TOP)}")


def _report_mixed(report: Report, results: Results) -> None:
    rows = []
    for one in WORKS:
        ratios = [results.ratio(one, side, pairing=pairing)
                  for side, pairing in zip(SIDES, ("ours/stock", "stock/ours"))]
        for side, ratio in zip(SIDES, ratios):
            report.target(ratio >= MIXED_FLOOR,
                          f"{one.name}: our {side} beside a stock peer is at most 2% behind")
        rows.append([one.name, *(f"{ratio:.3f}" for ratio in ratios)])
    report.table("With a stock peer: stock's instructions on one side, divided by ours.",
                 ["Work", "Client", "Server"], rows)


def _report_paths(report: Report, results: Results) -> None:
    """One row varies by more than 1% from boot to boot, so the cost is the mean of all."""
    rows, costs = [], []
    for one, (target, _) in TARGETS.items():
        ratio = results.ratio(one, "client", pairing=WITH_PATHS)
        report.target(ratio >= target.floor, f"{one.name}, two paths: ratio {target.floor:.2f}")
        costs.append(results.ratio(one, "client") / ratio)
        rows.append([one.name, f"{ratio:.3f}", f"{costs[-1] - 1:+.1%}"])
    cost = geometric_mean(costs) - 1
    report.target(cost < 0.01, f"two healthy paths cost the client under 1%, not {cost:.1%}")
    report.table(f"The client with two healthy paths, which cost {cost:+.1%} on average.",
                 ["Work", "Ratio", "Beside no table"], rows)


def _report_counters(report: Report, results: Results) -> None:
    def cell(one: Work, side: str, name: str) -> str:
        return " / ".join(f"{round(results.counter(pairing, one, side, name), 2):g}"
                          for pairing in ("stock/stock", "ours/ours"))

    # Only large folios are sure to have adjacent pages.
    for one in (one for one in OTHER_MEMORY if one.memory == "buffered"):
        for side in SIDES:
            report.target(results.counter("ours/ours", one, side, "sges")
                          < results.counter("stock/stock", one, side, "sges") / 10,
                          f"{one.name}: our {side} joins adjacent pages")
    for one in (one for one in OTHER_MEMORY if one.memory == "scattered"):
        for side in SIDES:
            report.target(results.counter("ours/ours", one, side, "sges")
                          > results.counter("stock/stock", one, side, "sges") * 0.9,
                          f"{one.name}: the pages of the {side} are really apart")
    report.table("Counts for each operation: stock / ours.", ["Work", "Side", *COUNTERS.values()],
                 ([one.name, side, *(cell(one, side, name) for name in COUNTERS)]
                  for one in (*WORKS, *OTHER_MEMORY) for side in SIDES))


def run(report: Report) -> None:
    if cache.SERIES != TARGET_SERIES:
        results = Results(Adapter(), _both_modules(("3", WORKS)))
        return _report_never_behind(report, results, "NFSv3", WORKS)
    results = Results(Adapter(), [*_both_modules(("3", (*WORKS, *OTHER_MEMORY)), ("4.2", WORKS)),
                                  Series(WITH_PATHS, "3", WORKS),
                                  Series("ours/stock", "3", WORKS),
                                  Series("stock/ours", "3", WORKS)])
    _report_targets(report, results)
    _report_never_behind(report, results, "NFSv3", OTHER_MEMORY)
    _report_never_behind(report, results, "NFSv4.2", WORKS, "4.2")
    _report_mixed(report, results)
    _report_paths(report, results)
    _report_counters(report, results)


def run_behind_iommu(report: Report) -> None:
    results = Results(Adapter(iommu="lazy"), _both_modules(("3", WORKS)))
    _report_never_behind(report, results, "NFSv3 behind an IOMMU", WORKS)
