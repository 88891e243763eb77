# SPDX-License-Identifier: GPL-2.0-only
"""What each side does for an operation, between two guests that count instructions."""

from guest.pair import PAIRINGS, Pair
from lib.errors import check
from lib.host import Host

from . import guests, quiet_host, work
from .report import Report, progress
from .work import KIB, MIB, WORKS, Work

SIDES = ("client", "server")
COUNTERS = {"requests": "Work requests", "doorbells": "Doorbells", "signalled": "Signalled",
            "registrations": "Registrations", "ctxt": "Context switches",
            "allocations": "Slab calls", "own_allocations": "By the module"}
MIXED_ALLOWANCE = 1.03
# What is left of the programs' own RPCs, and of pools that grow to a new peak.
NOISE = 0.02

# By pairing, work and side; then by counter.
Counts = dict[tuple[str, Work, str], dict[str, float]]


def _read_meter(host: Host) -> dict[str, int]:
    lines = host.run("cat /proc/rpcrdma_meter; grep ^ctxt /proc/stat").splitlines()
    return {name: int(value) for name, value in map(str.split, lines)}


def _start_meter(host: Host) -> None:
    text = """awk '$1 == "rpcrdma" { print "text_size=" $2, "text_start=" $6 }' /proc/modules"""
    guests.start_meter(host, f"$({text})")


def _cost(pair: Pair, one: Work, operations: int) -> list[dict[str, int]]:
    before = pair.on_both(_read_meter)
    work.run(pair, one, operations)
    return [{name: end[name] - start[name] for name in start}
            for start, end in zip(before, pair.on_both(_read_meter))]


def _per_operation(pair: Pair, one: Work) -> dict[str, dict[str, float]]:
    """The cost of a short run is that of starting the programs, and is taken off."""
    few = work.warm_up_operations(one)
    with work.mounted(pair, one, "3"), quiet_host.required():
        short, long = _cost(pair, one, few), _cost(pair, one, few + one.operations)
    return {side: {name: (more[name] - less[name]) / one.operations for name in more}
            for side, less, more in zip(SIDES, short, long)}


def _measure() -> Counts:
    counts = {}
    with guests.running(guests.COUNTING) as pair, work.data_file(pair):
        for name, pairing in PAIRINGS.items():
            progress(f"counting each side of {name}")
            pair.load(pairing)
            pair.on_both(_start_meter)
            for one in WORKS:
                for side, counters in _per_operation(pair, one).items():
                    counts[name, one, side] = counters
    return counts


def _report_counters(report: Report, counts: Counts) -> None:
    check(any(counts["stock/stock", one, "server"]["own_allocations"] > 0.9 for one in WORKS),
          "the meter does not see the slab calls that stock's server makes")
    rows = []
    for one in WORKS:
        for side in SIDES:
            stock, ours = counts["stock/stock", one, side], counts["ours/ours", one, side]
            rows.append([one.name, side, *(f"{abs(stock[name]):.2f} / {abs(ours[name]):.2f}"
                                           for name in COUNTERS)])
            report.target(ours["own_allocations"] < NOISE, f"{one.name}, {side}: no slab call")
            if one.size == 4 * KIB:
                report.target(abs(ours["requests"] - 1) < NOISE and ours["registrations"] == 0,
                              f"{one.name}, {side}: one Send and no registration")
            if one.size == MIB and side == "client":
                report.target(abs(ours["registrations"] - 1) < NOISE,
                              f"{one.name}: one registration")
    report.table("Counts for each operation: stock / ours.", ["Work", "Side", *COUNTERS.values()],
                 rows)


def _report_mixed(report: Report, counts: Counts) -> None:
    rows = []
    for one in WORKS:
        row = [one.name]
        for side, pairing in zip(SIDES, ("ours/stock", "stock/ours")):
            stock, ours = (counts[name, one, side]["busy_us"] for name in ("stock/stock", pairing))
            row += [f"{stock:,.1f}", f"{ours:,.1f}", f"{stock / ours:.2f}"]
            report.target(ours <= stock * MIXED_ALLOWANCE,
                          f"{one.name}: our {side} beside a stock peer is at most 3% worse")
        rows.append(row)
    report.table("Against a stock peer: thousands of non-idle instructions on one side.",
                 ["Work", "Stock client", "Our client", "Ratio", "Stock server", "Our server",
                  "Ratio"], rows)


def run(report: Report) -> None:
    counts = _measure()
    _report_counters(report, counts)
    _report_mixed(report, counts)
