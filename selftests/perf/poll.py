# SPDX-License-Identifier: GPL-2.0-only
"""The one worker that takes a connection's completions: its instructions, and its priority."""

import itertools
from statistics import median

from guest.adapter.device import Adapter
from guest.pair import PAIRINGS, Pair

from . import guests, lockstep, work
from .adapter import BOOTS, LARGE, OTHER_MEMORY
from .lockstep import SIDES
from .report import Report, progress
from .work import MIB, Speed, Work

DIRECT = [one for one in (*LARGE, *OTHER_MEMORY) if one.memory != "buffered"]
DEPTHS = (4, 16)
# Each run starts after a pause in which the server has trimmed its pools, so it must be long.
OPERATIONS_PER_DEPTH = 50
WORKS = [one._replace(name=f"{one.name.removesuffix(f', depth {one.depth}')}, depth {depth}",
                      depth=depth, operations=OPERATIONS_PER_DEPTH * depth)
         for depth in DEPTHS for one in DIRECT]
# The work function of each module, in /proc/kallsyms.
POLL_FUNCTIONS = {"stock": r" ib_cq_poll_work\s", "ours": r" t _ZZ.*6Poller4pollEv.*_FUN"}

TIMED = (Work("GETATTR", "getattr", 0, 1, 300), Work("1 MiB write", "write", MIB, 1, 60))
HOGS = 4
ROUNDS = 3
# The module on both sides, and the priority of the server's poll and transfer workers.
PRIORITIES = (("stock", None), ("ours", 0), ("ours", -20))
SERVER_QUEUE = "/sys/bus/workqueue/devices/rpcrdma-server-cq"


def _load_with_meter(pair: Pair, module: str) -> None:
    pair.load(PAIRINGS[f"{module}/{module}"])
    pair.on_both(lambda host: guests.meter_work_function(host, POLL_FUNCTIONS[module]))


def _count_in_one_boot() -> dict[tuple[str, Work, str], float]:
    counts = {}
    with lockstep.running() as pair:
        for works in lockstep.by_memory(pair, WORKS):
            for module in POLL_FUNCTIONS:
                progress(f"counting the poll of {module}")
                _load_with_meter(pair, module)
                with lockstep.mounted(pair):
                    for one in works:
                        for side, cost in zip(SIDES, lockstep.measure(pair, one)):
                            counts[module, one, side] = cost.counters["poll_ns"] / 1000
    return counts


def run(report: Report) -> None:
    boots = [_count_in_one_boot() for _ in range(BOOTS)]
    counts = {key: median(boot[key] for boot in boots) for key in boots[0]}
    for one, side in itertools.product(WORKS, SIDES):
        report.target(0 < counts["ours", one, side] <= counts["stock", one, side],
                      f"{one.name}, {side}: the poll does no more than stock's handlers")
    report.table("Thousands of instructions in the poll, for each operation: stock / ours, "
                 f"medians of {BOOTS} boots.",
                 ["Work", "Client", "Server"],
                 ([one.name, *(f"{counts['stock', one, side]:.2f} / {counts['ours', one, side]:.2f}"
                               for side in SIDES)] for one in WORKS))


def _among_hogs(pair: Pair, one: Work, hogs: int) -> Speed:
    with work.mounted(pair, one, "3"):
        started = pair.server.run(f"for _ in $(seq {hogs}); do "
                                  "yes </dev/null >/dev/null 2>&1 & echo $!; done").split()
        speed = work.run(pair, one, one.operations)
        if started:
            pair.server.run(f"kill {' '.join(started)}")
    return speed


def run_latency(report: Report) -> None:
    speeds: dict[tuple[str, str, int | None, int], list[Speed]] = {}
    machine = guests.TIMING._replace(cpus=1, adapter=Adapter())
    with guests.running(machine) as pair, work.data_file(pair):
        for number in range(ROUNDS):
            progress(f"latency round {number + 1} of {ROUNDS}")
            for module, nice in PRIORITIES:
                pair.load(PAIRINGS[f"{module}/{module}"])
                if nice is not None:
                    pair.server.run(f"echo {nice} >{SERVER_QUEUE}/nice")
                for one, hogs in itertools.product(TIMED, (0, HOGS)):
                    speeds.setdefault((one.name, module, nice, hogs), []).append(
                        _among_hogs(pair, one, hogs))
    report.table(f"One operation by the wall clock, in ms: medians of {ROUNDS} rounds.",
                 ["Work", "Module", "Nice", "Busy processes on the server", "Mean", "p99"],
                 ([name, module, "-20" if nice is None else str(nice), str(hogs),
                   f"{median(1e3 / speed.per_second for speed in runs):.2f}",
                   f"{median(1e3 * speed.p99_seconds for speed in runs):.1f}"]
                  for (name, module, nice, hogs), runs in sorted(speeds.items())))
