# SPDX-License-Identifier: GPL-2.0-only
"""What the priority of the poll does for an RPC, on a server whose CPUs are full."""

import itertools
from statistics import median

from guest.adapter.device import Adapter
from guest.pair import PAIRINGS, Pair

from . import guests, work
from .report import Report, progress
from .work import MIB, Speed, Work

TIMED = (Work("GETATTR", "getattr", 0, 1, 300), Work("1 MiB write", "write", MIB, 1, 60))
HOGS = 4
ROUNDS = 3
# The module on both sides, and the priority of the server's poll and transfer workers.
PRIORITIES = (("stock", None), ("ours", 0), ("ours", -20))
SERVER_QUEUE = "/sys/bus/workqueue/devices/rpcrdma-server-cq"


def _among_hogs(pair: Pair, one: Work, hogs: int) -> Speed:
    with work.mounted(pair, one, "3"):
        started = pair.server.run(f"for _ in $(seq {hogs}); do "
                                  "yes </dev/null >/dev/null 2>&1 & echo $!; done").split()
        speed = work.run(pair, one, one.operations)
        if started:
            pair.server.run(f"kill {' '.join(started)}")
    return speed


def run(report: Report) -> None:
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
