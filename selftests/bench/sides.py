# SPDX-License-Identifier: GPL-2.0-only
"""What each side does for an operation, between two guests that count instructions."""

from collections.abc import Sequence

from rig.host import TOOLS, Host
from rig.pair import PAIRINGS, Pair

from . import guests, work
from .work import Work

# By pairing, work, side and counter.
Counts = dict[str, dict[str, dict[str, dict[str, float]]]]


def _read_meter(host: Host) -> dict[str, int]:
    lines = host.run("cat /proc/rpcrdma_meter; grep ^ctxt /proc/stat").splitlines()
    return {name: int(value) for name, value in map(str.split, lines)}


def _start_meter(host: Host) -> None:
    host.run(f"""
        [ ! -e /proc/rpcrdma_meter ] || rmmod rpcrdma_meter
        insmod {TOOLS}/rpcrdma_meter.ko \\
            $(awk '$1 == "rpcrdma" {{ print "text_size=" $2, "text_start=" $6 }}' /proc/modules)""")


def _cost(pair: Pair, one: Work, operations: int) -> list[dict[str, int]]:
    before = pair.on_both(_read_meter)
    work.run(pair, one, operations)
    return [{name: end[name] - start[name] for name in start}
            for start, end in zip(before, pair.on_both(_read_meter))]


def _per_operation(pair: Pair, one: Work) -> dict[str, dict[str, float]]:
    """The cost of a short run is that of starting the programs, and is taken off."""
    few = work.warm_up_operations(one)
    with work.mounted(pair, one, "3"):
        short, long = _cost(pair, one, few), _cost(pair, one, few + one.operations)
    return {side: {name: (more[name] - less[name]) / one.operations for name in more}
            for side, less, more in zip(("client", "server"), short, long)}


def measure(works: Sequence[Work]) -> Counts:
    results: Counts = {}
    with guests.running(guests.COUNTING) as pair, work.data_file(pair):
        for name, pairing in PAIRINGS.items():
            print(f"# counting each side of {name}", flush=True)
            pair.load(pairing)
            pair.on_both(_start_meter)
            results[name] = {one.name: _per_operation(pair, one) for one in works}
    return results
