# SPDX-License-Identifier: GPL-2.0-only
"""Runs one kind of work between two guests on the emulated adapter, and counts each side."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from guest.adapter.device import DEVICE, Adapter
from guest.counter.plugin import Block, blocks_run, programs
from guest.pair import Pair
from guest.qemu import Guest
from lib import mountstats
from lib.errors import check
from lib.host import TOOLS, Host
from lib.record import RECORD, parse

from . import guests, work
from .work import MIB, Work

SIDES = ("client", "server")
# By Work.memory.
FILES = {"scattered": f"{work.FILE}-scattered", "buffered": f"{work.FILE}-large-folios"}
SIEVE = "/run/sieve"


class Cost(NamedTuple):
    """Of one side, for each operation."""
    thousands: float
    # The adapter's own, "ctxt" for context switches, and the meter's if it is loaded.
    counters: dict[str, float]
    # Of the whole run, if they were asked for.
    blocks: list[Block]


@contextlib.contextmanager
def running(adapter: Adapter = Adapter()) -> Iterator[Pair]:
    # Otherwise each halt would be charged for stopping and restarting the tick.
    machine = guests.COUNTING._replace(adapter=adapter,
                                       boot_options=f"{guests.COUNTING.boot_options} nohz=off")
    with guests.running(machine) as pair, work.data_file(pair):
        pair.on_both(lambda host: host.send(programs() / "load"))
        pair.server.run(f"""
            cd {pair.export}
            {TOOLS}/load {FILES["scattered"]} create {MIB} 1 16
            mount -o remount,huge=always .
            head -c 64M /dev/zero >{FILES["buffered"]}
            mount -o remount,huge=never .
            grep -q '^ShmemHugePages: *[1-9]' /proc/meminfo""")
        yield pair


def by_memory(pair: Pair, works: Sequence[Work]) -> Iterator[list[Work]]:
    """First those for a fresh server. For the others its free pages are scattered, for good."""
    if fresh := [one for one in works if one.memory != "scattered"]:
        yield fresh
    if scattered := [one for one in works if one.memory == "scattered"]:
        pair.server.run(f"""
            mkdir {SIEVE}; mount -t ramfs sieve {SIEVE}
            echo 2 >/proc/sys/vm/drop_caches
            {TOOLS}/load {SIEVE}/kept sieve {MIB} 1 96""")
        yield scattered


def _read_counters(host: Host) -> dict[str, int]:
    lines = host.run(f"""
        cd {DEVICE}/ports/1/hw_counters
        grep -s -e '^ctxt ' -e '^[0-9]*$' * /proc/stat | sed 's,^/proc/stat:,,; s/:/ /'
        [ ! -e /proc/rpcrdma_meter ] || cat /proc/rpcrdma_meter""").splitlines()
    return {name: int(value) for name, value in map(str.split, lines)}


def _between_marks(pair: Pair, one: Work, operations: int,
                   with_blocks: bool) -> list[tuple[int, list[Block]]]:
    client, server = pair.client, pair.server
    assert isinstance(client, Guest) and isinstance(server, Guest)
    file = FILES.get(one.memory, work.FILE)
    job = client.start(f"{TOOLS}/load {pair.mount_point}/{file} {one.action} {one.size} "
                       f"{one.depth} {operations}")
    instructions, tallies = [], []
    for _ in range(2):
        while not client.plugin.has_reached_mark(1):
            job.check_running()
        with client.plugin.standing_at_mark():
            instructions.append([guest.instructions_so_far() for guest in (client, server)])
            tallies.append([guest.plugin.tally() for guest in (client, server) if with_blocks])
    job.wait()
    blocks = [list(blocks_run(*both)) for both in zip(*tallies)] or [[], []]
    return [(end - start, run) for start, end, run in zip(*instructions, blocks)]


def measure(pair: Pair, one: Work, with_blocks: bool = False) -> list[Cost]:
    """On the mount that the caller has made, after a warm-up. A Cost for each of SIDES."""
    _between_marks(pair, one, min(work.warm_up_operations(one), one.operations), False)
    stats, counters = mountstats.read(pair.client, pair.mount_point), pair.on_both(_read_counters)
    runs = _between_marks(pair, one, one.operations, with_blocks)
    changes = [{name: (end[name] - start[name]) / one.operations for name in end}
               for start, end in zip(counters, pair.on_both(_read_counters))]
    later = mountstats.read(pair.client, pair.mount_point)

    check(later.transport["connect_count"] == 1, "the client reconnected")
    check(sum(side["bytes"] for side in changes) >= one.size, f"a cache served {one.name}")
    # Our server copies all that it sends, and stock's a part of that.
    changes[1]["copied"] = changes[1]["bytes_in_sends"]
    changes[0]["copied"] = sum(later.transport[name] - stats.transport[name]
                               for name in ("pullup", "fixup")) / one.operations
    return [Cost(instructions / one.operations / 1000, change, blocks)
            for (instructions, blocks), change in zip(runs, changes)]


@contextlib.contextmanager
def mounted(pair: Pair, version: str = "3", with_paths: bool = False) -> Iterator[None]:
    """The table of paths lasts until the module is loaded again. Its second is never needed."""
    if with_paths:
        server = pair.server.address
        pair.client.run(f"dd of={RECORD}/paths", stdin=(
            f"server={server} path={pair.client.address},{server} path=any,{server}\nend\n"
        ).encode())
    pair.mount(version)
    yield
    if with_paths:
        paths = parse(pair.client.run(f"cat {RECORD}/paths"))[1:]
        check([path["state"] for path in paths] == ["up", "untried"], f"the paths are {paths}")
    pair.unmount()
