# SPDX-License-Identifier: GPL-2.0-only
"""The server under 10,000 connections, or as many as the variable CROWD says.

The crowd runs in the server's own guest, whose clock counts instructions. So the server's timers
run at the pace of a CPU that does 1e9 of them in a second, however slow the emulation is.
"""

import os
from statistics import median

from guest.pair import PAIRINGS, Pair
from lib import budget, cache, memory
from lib.errors import check, wait_until
from lib.host import Host
from lib.record import NFSRDMA, RECORD, install_nfsrdma
from peer.bench import refusals
from peer.crowd import Crowd
from system.support.faults import timed
from system.support.nfsd_limit import room_for

from . import guests
from .memory import LIMITS
from .report import Report, progress
from .work import KIB

# The default budget would need a guest of 7 GiB.
MACHINE, BUDGET_MIB = guests.COUNTING._replace(memory_mib=4096), 3072
FEW = 16
# They take more than a second, so each connection's tick is among their costs.
RPCS = 20_000
FLAT, IN_PROPORTION, UNDELAYED = 0.05, 1.25, 2
# Both together end long before the first probe, which comes after 60 s.
SECONDS_TO_REST, IDLE_SECONDS = 7, 10
SAMPLES = 9
# The work function of the tick in /proc/kallsyms, without its cold part.
TICK = " _ZZ.*8Watchdog4tickEv.*_FUN[^.]*$"
READ = f"cat {RECORD}/connections >/dev/null"
COMMANDS = ("status", "top -N -n 1 -d 0.1", "top -c -n 1 -d 0.1", "metrics", "metrics -c")
# Prints the milliseconds of CPU and the peak MiB of the command in its arguments.
USAGE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(1000 * (used.ru_utime + used.ru_stime), used.ru_maxrss / 1024)
"""
# A small heap partly fits into what Python's start has freed, and so does not show.
UNSEEN = {"millions": 0, "MiB": 1}
# By a command's words: millions of instructions, and MiB.
Costs = dict[str, tuple[float, ...]]


def _size() -> int:
    size = os.environ.get("CROWD", "10000")
    check(size.isdigit() and 10 * FEW <= int(size) <= 10_000,
          f"CROWD must be a number from {10 * FEW} to 10000, not '{size}'")
    return int(size)


def _grow(crowd: Crowd, size: int) -> None:
    progress(f"growing the crowd to {size:,}")
    crowd.grow_to(size)


def _rest(server: Host) -> None:
    server.run(f"sleep {SECONDS_TO_REST}", 600)


def _rpc_cost(crowd: Crowd, rpcs: int) -> float:
    """Thousands of instructions outside the crowd's process. Those of its soft-RoCE remain."""
    crowd.getattrs(max(crowd.size, 100 * FEW), at_once=1)
    done = crowd.getattrs(rpcs, at_once=1)
    return (done.nanoseconds - done.own_nanoseconds) / rpcs / 1000


def _idle_cost(server: Host) -> tuple[float, int]:
    """The share of the CPU that is busy, and the instructions of ticks."""
    _rest(server)
    words = server.run(f"""
        meter() {{ echo clock $EPOCHREALTIME $(</proc/rpcrdma_meter); }}
        meter; sleep {IDLE_SECONDS}; meter""", 600).splitlines()
    start, end = (dict(zip(line[::2], map(float, line[1::2]))) for line in map(str.split, words))
    check(start["poll_ns"] > 0, "the meter has not seen the ticks of busy connections")
    return ((end["busy_us"] - start["busy_us"]) / 1e6 / (end["clock"] - start["clock"]),
            int(end["poll_ns"] - start["poll_ns"]))


def _listing_cost(server: Host, size: int) -> float:
    """Thousands of instructions for each connection. The least of three, for probes may come."""
    lines = server.number(f"grep -c ' role=server .* state=established ' {RECORD}/connections")
    check(lines == size, f"the server lists {lines} of {size} connections")
    whole, start = (min(timed(server, command, 600) for _ in range(3))
                    for command in (READ, "cat /dev/null"))
    return (whole - start) * 1e6 / size


def _command_costs(server: Host) -> Costs:
    progress("running nfsrdma")
    return {command: tuple(map(float, server.run(
        f"python3 -c '{USAGE}' {NFSRDMA} {command}", 1800).split())) for command in COMMANDS}


def _judge_commands(report: Report, sizes: tuple[int, int], alone: Costs, few: Costs,
                    many: Costs) -> list[tuple[str, str]]:
    """What a command costs without any connection is taken off."""
    rows = []
    for command in COMMANDS:
        name = f"nfsrdma {command.partition(' -n')[0]}"
        for what, start, small, large in zip(UNSEEN, alone[command], few[command], many[command]):
            each = (small - start + UNSEEN[what]) / sizes[0]
            report.target((large - start) / sizes[1] <= IN_PROPORTION * each,
                          f"{name}: the {what} grow in proportion to the connections")
            rows.append((f"{name} with 0, {sizes[0]:,} and {sizes[1]:,} connections, {what}",
                         f"{start:.0f}, {small:.0f}, {large:.0f}"))
    return rows


def _connect_cost(crowd: Crowd) -> float:
    """Millions of instructions until a new connection has its first Reply."""
    return median(crowd.grow_to(crowd.size + 1) for _ in range(SAMPLES)) / 1e6


def _connect_cost_beside_a_reader(server: Host, crowd: Crowd) -> float:
    """The reader gets the one CPU only when all else waits, so it can delay only by a lock."""
    reader = server.start(
        f"chrt --idle 0 bash -ec 'until [ -e /tmp/stop ]; do {READ}; : >/tmp/read; done'")
    wait_until(lambda: server.run("[ ! -e /tmp/read ] || echo yes"), "the reader to start", 600)
    cost = _connect_cost(crowd)
    reader.check_running()
    server.run("touch /tmp/stop")
    reader.wait(600)
    return cost


def _measure(report: Report, pair: Pair, size: int) -> list[tuple[str, str]]:
    server, tenth, half = pair.server, size // 10, size // 2
    install_nfsrdma(server)
    commands = [_command_costs(server)]
    progress(f"making {size:,} queue pairs")
    # It ends with the guest, since leaving would take minutes.
    crowd = Crowd(pair, size + 2 * SAMPLES)
    before = memory.in_all(server)

    _grow(crowd, FEW)
    with_few = _rpc_cost(crowd, RPCS // 4)
    _grow(crowd, tenth)
    _rest(server)
    short_list = _listing_cost(server, tenth)
    commands.append(_command_costs(server))
    _grow(crowd, half)
    with_many = _rpc_cost(crowd, RPCS)
    busy, ticks = _idle_cost(server)
    _grow(crowd, size)
    _rest(server)
    # The first few were busy, and keep their credits.
    each = (memory.in_all(server) - before - budget.used(server)["credits"] / KIB) / size
    long_list = _listing_cost(server, size)
    alone, beside = _connect_cost(crowd), _connect_cost_beside_a_reader(server, crowd)
    commands.append(_command_costs(server))

    limit = LIMITS["server"] * KIB
    report.target(each <= limit, f"{size:,} idle connections: {limit:.0f} KiB each")
    report.target(busy < 0.01, f"{half:,} idle connections take under 1% of a CPU")
    report.target(ticks == 0, "no tick runs for an idle connection")
    report.target(abs(with_many / with_few - 1) <= FLAT,
                  f"an RPC costs the same with {FEW} and with {half:,} connections")
    report.target(long_list <= IN_PROPORTION * short_list,
                  "listing the connections takes time in proportion to their number")
    report.target(beside <= UNDELAYED * alone, "a reader of that list delays no connect")
    report.target(refusals(server) == 0, "each message of the crowd finds a Receive")
    return [(f"KiB for each of {size:,} idle connections", f"{each:.1f}"),
            (f"Percent of a CPU for {half:,} idle connections", f"{busy * 100:.2f}"),
            (f"Instructions of their ticks in {IDLE_SECONDS} s", f"{ticks:,}"),
            (f"A GETATTR among {FEW} connections, thousands", f"{with_few:.1f}"),
            (f"A GETATTR among {half:,} connections, thousands", f"{with_many:.1f}"),
            (f"Listing {tenth:,} connections, thousands for each", f"{short_list:.1f}"),
            (f"Listing {size:,} connections, thousands for each", f"{long_list:.1f}"),
            ("A connect and its first Call, millions", f"{alone:.2f}"),
            ("The same during a listing, millions", f"{beside:.2f}"),
            *_judge_commands(report, (tenth, crowd.size), *commands)]


def run(report: Report) -> None:
    size = _size()
    with guests.running(MACHINE, one_guest=True) as pair:
        pair.load(PAIRINGS["ours/ours"])
        pair.server.run(f"echo {BUDGET_MIB} >{budget.SYSCTL}")
        guests.meter_work_function(pair.server, TICK)
        with room_for(size, pair.server, cache.SERIES):
            rows = _measure(report, pair, size)
    report.table("A crowd of scripted clients. Costs are in instructions.", ["What", "Ours"], rows)
