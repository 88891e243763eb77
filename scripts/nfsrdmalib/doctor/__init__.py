# SPDX-License-Identifier: GPL-2.0-only
"""nfsrdma doctor. It only looks, and sends a few pings and connect requests."""

import argparse
import socket
import textwrap
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Optional

from ..arguments import bounded
from ..mounts import RDMA_PORT, nfs_mounts
from ..output import Exit, print_json, printable
from ..paths import address, table
from ..system import Unavailable
from . import budget, devices, kernel, limits, module, multipath, nfs, path, subnets, vendor
from .finding import Finding, fault, skipped


def _attempt(name: str, check: Callable[[], Iterable[Finding]]) -> Iterator[tuple[str, Finding]]:
    try:
        for finding in check():
            yield name, finding
    except Unavailable as reason:
        yield name, skipped(str(reason))


def _addresses(name: str) -> list[str]:
    try:
        return sorted({info[4][0] for info in socket.getaddrinfo(name, None)})
    except (OSError, UnicodeError):
        return []


def _examine_module() -> Iterator[tuple[str, Finding]]:
    yield from _attempt("module", module.check)
    yield from _attempt("module names", vendor.check_names)
    yield from _attempt("kernel", kernel.check)
    yield from _attempt("gpudirect", vendor.check_gpudirect)


def _examine(server: Optional[str], port: int) -> Iterator[tuple[str, Finding]]:
    mounts = nfs_mounts()
    yield from _examine_module()
    yield from _attempt("device", devices.check_ports)
    yield from _attempt("management queue", devices.check_management_queues)
    yield from _attempt("nfsd", nfs.check_nfsd)
    yield from _attempt("budget", budget.check)
    yield from _attempt("limits", limits.check)
    yield from _attempt("mount", partial(nfs.check_mounts, mounts))
    yield from _attempt("reconnect", nfs.check_reconnects)
    yield from _attempt("paths file", multipath.check_file)
    yield from _attempt("path", multipath.check_states)
    yield from _attempt("move", multipath.check_waits)
    yield from _attempt("subnet", subnets.check)

    if server is None:
        targets = sorted({mount.server for mount in mounts if mount.over_rdma})
    else:
        targets = [(address, port) for address in _addresses(server)]
        if not targets:
            yield "route", fault(f"the name '{server}' has no address",
                                 "Check its spelling, DNS and /etc/hosts.")
    for target in targets:
        yield from _attempt("route", partial(path.check_route, target[0]))
        yield from _attempt("mtu", partial(path.check_mtu, target[0]))
        yield from _attempt("listener", partial(path.check_listener, *target))
    named = {address.bare(target[0]) for target in targets}
    for pair in dict.fromkeys(table.pair_of(line) for line in table.lines()
                              if server is None or address.bare(line["server"]) in named):
        yield from _attempt("path mtu", partial(multipath.check_pair, pair))


def add_arguments(command: argparse.ArgumentParser) -> None:
    scope = command.add_mutually_exclusive_group()
    scope.add_argument("server", nargs="?", help="default: those that are mounted over RDMA")
    scope.add_argument("--module", action="store_true",
                       help="check only that the installed module is loaded, or can be")
    command.add_argument("-p", "--port", type=bounded(int, 1, 65535), default=RDMA_PORT,
                         help=f"the server's RDMA port (default: {RDMA_PORT})")


def run(args: argparse.Namespace) -> Exit:
    findings = []
    checks = _examine_module() if args.module else _examine(args.server, args.port)
    for name, finding in checks:
        findings.append({"check": name, **finding._asdict()})
        if not args.json:
            level = finding.level.upper() if finding.level == "fault" else finding.level
            print(printable(f"{level:8}{name}: {finding.message}."))
            for line in textwrap.wrap(printable(finding.advice), 90, break_on_hyphens=False):
                print(f"{'':8}{line}")

    faults = sum(finding["level"] == "fault" for finding in findings)
    if args.json:
        print_json({"faults": faults, "findings": findings})
    else:
        print(f"Faults found: {faults}." if faults else "No fault found.")
    return Exit.TROUBLE if faults else Exit.WELL
