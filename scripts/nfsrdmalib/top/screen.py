# SPDX-License-Identifier: GPL-2.0-only
"""The tables of top."""

import shutil
import time
from typing import Optional

from .. import record
from ..names import Names
from ..output import counted, duration, printable, size, table_lines
from ..record import Fields

CLEAR_SCREEN = "\033[H\033[J"
CONNECTION_HEADING = ("ID", "ROLE", "PEER", "STATE", "RPCS/S", "SENT/S", "RECEIVED/S", "CREDITS",
                      "WAITING", "OLDEST", "STALLS/S", "MEMORY", "MOUNTS")
_SHARED = ("CONNS", "RPCS/S", "SENT/S", "RECV/S", "WAITING", "OLDEST")
# By this host's role.
PEER_HEADINGS = {"server": ("CLIENT", *_SHARED, "TRANSPORT", "NFSD"),
                 "client": ("SERVER", *_SHARED, "STALLS/S", "LATENCY")}
WIDTH, LEAST_CELL = 80, 5
# A list of thousands must not flood the resolver.
NAMED_ROWS = 100


def _scaled(value: float, step: int, units: tuple[str, ...]) -> str:
    """In at most three digits."""
    power = 0
    while value >= 999.5 and power < len(units) - 1:
        value /= step
        power += 1
    return f"{value:.{1 if power and value < 9.95 else 0}f}{units[power]}"


def _count(value: float) -> str:
    return f"{value:.0f}" if value < 99_999.5 else _scaled(value, 1000, ("", "k", "M", "G"))


def _bytes(value: float) -> str:
    return _scaled(value, 1024, ("", "K", "M", "G", "T"))


def _time(microseconds: Optional[int]) -> str:
    if microseconds is None:
        return "-"
    if microseconds >= 999_500_000:
        minutes = microseconds / 60e6
        return f"{minutes:.0f}m" if minutes < 600 else f"{minutes / 60:.0f}h"
    return _scaled(microseconds, 1000, ("us", "ms", "s"))


def _cells(line: Fields) -> list[str]:
    last = ([_time(line["transport_mean_us"]), _time(line["nfsd_mean_us"])]
            if line["role"] == "server"
            else [_count(line["stalls_per_second"]), _time(line["rpc_mean_us"])])
    return ["down" if line["down"] else _count(line["connections"]),
            _count(line["rpcs_per_second"]), _bytes(line["bytes_sent_per_second"]),
            _bytes(line["bytes_received_per_second"]), _count(line["rpcs_waiting"]),
            _time(line["oldest_call_ms"] * 1000 or None), *last]


def _peer_table(total: Fields, lines: list[Fields], names: dict[str, str]) -> list[str]:
    title, *heading = PEER_HEADINGS[total["role"]]
    widths = [max(len(word), LEAST_CELL) for word in heading]
    room = WIDTH - sum(widths) - len(widths)

    def row(label: str, cells: list[str]) -> list[str]:
        figures = "".join(f" {cell:>{width}}" for cell, width in zip(cells, widths))
        # An address that is cut short could be any host's.
        return ([label.ljust(room) + figures] if len(label) <= room
                else [label[:WIDTH], " " * room + figures])

    text = row(title, heading)
    for line in (total, *lines):
        label = printable(names.get(line["peer"], line["peer"]))
        if len(label) > room and label != line["peer"]:
            label = label.partition(".")[0]
        text += row(label, _cells(line))
    return text


def _connection_row(line: Fields) -> list[object]:
    return [line["id"], line["role"], line["peer"],
            "down" if record.is_down(line) else line["state"],
            f"{line['rpcs_per_second']:.0f}", size(line["bytes_sent_per_second"]),
            size(line["bytes_received_per_second"]), f"{line['credits_used']}/{line['credits']}",
            line["rpcs_waiting"], duration(line["oldest_call_ms"]),
            f"{line['stalls_per_second'] + line['send_queue_stalls_per_second']:.0f}",
            size(line["memory"]), " ".join(line["mounts"]) or "-"]


class Screen:
    def __init__(self, fills_terminal: bool, names: Optional[Names]) -> None:
        self._fills_terminal = fills_terminal
        self._names = names

    def _height(self, tables: int) -> Optional[int]:
        """Of each table. The title and the cursor take a line each."""
        if not self._fills_terminal:
            return None
        return max((shutil.get_terminal_size().lines - 2) // tables, 3)

    def _print(self, title: str, text: list[str]) -> None:
        start = CLEAR_SCREEN if self._fills_terminal else ""
        print("\n".join([f"{start}{time.strftime('%H:%M:%S')}  {title}", *text]))

    def show_connections(self, lines: list[Fields]) -> None:
        height = self._height(1)
        self._print(f"connections: {len(lines)}", table_lines(
            CONNECTION_HEADING, [_connection_row(line) for line in lines[:height]])[:height])

    def show_peers(self, totals: list[Fields], lines: list[Fields]) -> None:
        counts, text = [], []
        for total in totals:
            own = [line for line in lines if line["role"] == total["role"]]
            counts.append(counted(len(own), PEER_HEADINGS[total["role"]][0].lower()))
            height = self._height(len(totals))
            own = own[:height]
            addresses = [line["peer"] for line in own[:NAMED_ROWS]]
            names = self._names.of(addresses) if self._names else {}
            text += _peer_table(total, own, names)[:height]
        self._print(", ".join(counts) or "There is no connection.", text)
