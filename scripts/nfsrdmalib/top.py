# SPDX-License-Identifier: GPL-2.0-only
"""nfsrdma top."""

import argparse
import itertools
import shutil
import sys
import time

from . import record
from .mounts import nfs_mounts, points_of
from .output import Exit, duration, print_json, print_table, size
from .record import Fields

COUNTERS = ("rpcs", "bytes_sent", "bytes_received", "stalls", "send_queue_stalls")
HEADING = ("ID", "ROLE", "PEER", "STATE", "RPCS/S", "SENT/S", "RECEIVED/S", "CREDITS", "WAITING",
           "OLDEST", "STALLS/S", "MEMORY", "MOUNTS")
CLEAR_SCREEN = "\033[H\033[J"


def _sample() -> tuple[float, dict[int, Fields]]:
    connections = {line["id"]: line for line in record.connections() if line["role"] != "listener"}
    return time.monotonic(), connections


def _with_rates(before: Fields, after: Fields, seconds: float) -> Fields:
    """A connection that is new has counted from zero."""
    growth = {name: max(after[name] - before.get(name, 0), 0) for name in COUNTERS}
    return after | {f"{name}_per_second": round(growth[name] / seconds, 1) for name in COUNTERS}


def _row(line: Fields) -> list[object]:
    return [line["id"], line["role"], line["peer"],
            "down" if record.is_down(line) else line["state"],
            f"{line['rpcs_per_second']:.0f}", size(line["bytes_sent_per_second"]),
            size(line["bytes_received_per_second"]), f"{line['credits_used']}/{line['credits']}",
            line["rpcs_waiting"], duration(line["oldest_call_ms"]),
            f"{line['stalls_per_second'] + line['send_queue_stalls_per_second']:.0f}",
            size(line["memory"]), " ".join(line["mounts"]) or "-"]


def _show(lines: list[Fields], fill_screen: bool) -> None:
    if fill_screen:
        print(CLEAR_SCREEN, end="")
    print(f"{time.strftime('%H:%M:%S')}  connections: {len(lines)}")
    shown = lines[:max(shutil.get_terminal_size().lines - 3, 1)] if fill_screen else lines
    print_table(HEADING, [_row(line) for line in shown])


def run(args: argparse.Namespace) -> Exit:
    then, before = _sample()
    for _ in range(args.count) if args.count else itertools.count():
        time.sleep(args.interval)
        now, after = _sample()
        mounts = nfs_mounts()
        lines = [_with_rates(before.get(number, {}), line, now - then)
                 for number, line in after.items()]
        for line in lines:
            line["mounts"] = points_of(line, mounts)
        lines.sort(key=lambda line: -float(line["rpcs_per_second"]))
        if args.json:
            print_json({"time": round(time.time(), 3), "connections": lines})
        else:
            _show(lines, sys.stdout.isatty() and not args.count)
        then, before = now, after
    return Exit.WELL
