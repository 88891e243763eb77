# SPDX-License-Identifier: GPL-2.0-only
"""nfsrdma top."""

import argparse
import itertools
import sys
import time

from .. import hosts, peers
from ..arguments import Misuse, bounded
from ..hosts import Hosts
from ..module import loaded_module
from ..mounts import MountPoints, nfs_mounts
from ..names import Names
from ..output import Exit, print_json
from ..record import Fields
from ..streams import complain
from . import order, rates
from .screen import Screen


def add_arguments(command: argparse.ArgumentParser) -> None:
    hosts.add_argument(command, "show only this peer")
    command.add_argument("-c", "--connections", action="store_true",
                         help="a row for each connection, and not for each peer")
    command.add_argument("-s", "--sort", choices=order.KEYS, metavar="KEY",
                         help=f"{', '.join(order.KEYS)} (default: load, or rpcs for connections)")
    command.add_argument("-N", "--numeric", action="store_true", help="look up no names")
    command.add_argument("-d", "--interval", type=bounded(float, 0.1, 3600), default=1.0,
                         metavar="SECONDS", help="time between samples (default: 1)")
    command.add_argument("-n", "--count", type=bounded(int, 1, 1e9), help="stop after so many")


def _connections(lines: list[Fields], chosen: Hosts, key: str) -> list[Fields]:
    points = MountPoints(nfs_mounts())
    lines = [line for line in lines if peers.host_of(line) in chosen]
    for line in lines:
        line["mounts"] = points.of(line)
    return order.largest_first(lines, key)


def _peers(lines: list[Fields], chosen: Hosts, key: str) -> tuple[list[Fields], list[Fields]]:
    return ([line for line in lines if line["peer"] == peers.ALL],
            order.largest_first([line for line in lines
                                 if line["peer"] != peers.ALL and line["peer"] in chosen], key))


def _goes_by_peer(args: argparse.Namespace) -> bool:
    by_peer = not args.connections
    if by_peer and loaded_module().keeps_record and not peers.are_counted():
        by_peer = False
        if not args.json:
            complain("nfsrdma: the loaded module is older, and counts only by connection")
    if not by_peer and not order.suits_connections(args.sort):
        raise Misuse(f"connections cannot be sorted by '{args.sort}', which only peers have")
    return by_peer


def run(args: argparse.Namespace) -> Exit:
    by_peer, chosen = _goes_by_peer(args), Hosts(args.hosts)
    connection_key = args.sort if args.sort and order.suits_connections(args.sort) else "rpcs"
    screen = Screen(sys.stdout.isatty() and not args.count,
                    Names() if by_peer and not (args.numeric or args.json) else None)
    before = rates.sample(by_peer)
    for _ in range(args.count) if args.count else itertools.count():
        time.sleep(args.interval)
        after = rates.sample(by_peer)
        totals, lines = _peers(rates.of_peers(before, after), chosen, args.sort or "load")
        if by_peer and not args.json:
            screen.show_peers(totals, lines)
        else:
            connections = _connections(rates.of_connections(before, after), chosen, connection_key)
            if args.json:
                print_json({"time": round(time.time(), 3), "connections": connections,
                            **({"totals": totals, "peers": lines} if by_peer else {})})
            else:
                screen.show_connections(connections)
        before = after
    return Exit.WELL
