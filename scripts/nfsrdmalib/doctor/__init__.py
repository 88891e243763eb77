# SPDX-License-Identifier: GPL-2.0-only
"""nfsrdma doctor. It only looks, and sends a few pings, connect requests and Calls."""

import argparse
import textwrap
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial

from ..arguments import Misuse
from ..mounts import RDMA_PORT, Mount, nfs_mounts
from ..output import Exit, print_json, printable
from ..paths import table
from ..system import Unavailable
from . import (budget, counters, delay, devices, fabric, kernel, limits, listener, module,
               multipath, nfs, path, recent, service, stalls, subnets, target, vendor)
from .finding import Finding, skipped

Report = Iterator[tuple[str, Finding]]
_TOTALS = {"fault": "Faults found", "warning": "Warnings", "skipped": "Checks that could not run"}


def _attempt(name: str, check: Callable[[], Iterable[Finding]]
             ) -> Generator[tuple[str, Finding], None, set[str]]:
    """Returns the levels of the findings."""
    levels = set()
    try:
        for finding in check():
            levels.add(finding.level)
            yield name, finding
    except Unavailable as reason:
        levels.add("skipped")
        yield name, skipped(str(reason))
    return levels


def _passed(levels: set[str]) -> bool:
    return bool(levels) and levels <= {"ok", "warning"}


def _examine_module() -> Report:
    yield from _attempt("module", module.check)
    yield from _attempt("module names", vendor.check_names)
    yield from _attempt("kernel", kernel.check)
    yield from _attempt("gpudirect", vendor.check_gpudirect)


def _examine_host(scope: target.Scope, mounts: list[Mount]) -> Report:
    yield from _examine_module()
    yield from _attempt("device", devices.check_ports)
    yield from _attempt("management queue", devices.check_management_queues)
    yield from _attempt("nfsd", nfs.check_nfsd)
    yield from _attempt("budget", budget.check)
    yield from _attempt("limits", limits.check)
    yield from _attempt("mount", partial(
        nfs.check_mounts, [mount for mount in mounts if scope.includes(mount.server[0])]))
    yield from _attempt("reconnect", partial(nfs.check_reconnects, scope))
    yield from _attempt("paths file", multipath.check_file)
    yield from _attempt("path", partial(multipath.check_states, scope))
    yield from _attempt("move", partial(multipath.check_waits, scope))
    yield from _attempt("subnet", subnets.check)


def _examine_way(server: str, evidence: fabric.Evidence) -> Report:
    if "fault" in (yield from _attempt("route", partial(path.check_route, server))):
        evidence.note_failure(server, "route")
    levels = yield from _attempt("mtu", partial(path.check_mtu, server))
    if "fault" in levels:
        evidence.note_failure(server, "mtu")
    elif _passed(levels):
        evidence.note_pass(server)


def _examine_paths(scope: target.Scope, evidence: fabric.Evidence) -> Report:
    lines = [line for line in table.lines() if scope.includes(line["server"])]
    for pair in dict.fromkeys(map(table.pair_of, lines)):
        if "fault" in (yield from _attempt("path mtu", partial(multipath.check_pair, pair))):
            for line in lines:
                if table.pair_of(line) == pair:
                    evidence.note_failure(line["server"], "path mtu")


def _examine_service(server: target.Target, mounts: list[Mount],
                     evidence: fabric.Evidence) -> Report:
    """Each check needs the one before it."""
    accepts = _passed((yield from _attempt("listener", partial(listener.check, server, mounts))))
    answers = accepts and _passed(
        (yield from _attempt("rpc", partial(service.check_calls, server, evidence))))
    if server.export and answers:
        yield from _attempt("export", partial(service.check_export, server))
    elif server.export:
        yield "export", skipped(f"{server.export} is checked only once RPCs pass")


def _examine(scope: target.Scope, mounts: list[Mount]) -> Report:
    errors, calls = counters.Watch(), stalls.Watch(scope)
    yield from _examine_host(scope, mounts)
    yield from scope.findings
    evidence = fabric.Evidence()
    for server in scope.targets:
        yield from _examine_way(server.address, evidence)
        yield from _examine_service(server, mounts, evidence)
    yield from _examine_paths(scope, evidence)
    yield from _attempt("round trip", partial(delay.check_round_trips, scope))
    yield from _attempt("counters", errors.check)
    yield from _attempt("calls", partial(calls.check, mounts, evidence))
    yield from _attempt("recent", partial(recent.check, scope))


def add_arguments(command: argparse.ArgumentParser) -> None:
    scope = command.add_mutually_exclusive_group()
    scope.add_argument("server", nargs="?", type=target.parse,
                       help="SERVER, SERVER:PORT, SERVER:/EXPORT or a mount point, with an IPv6 "
                            "address in brackets (default: those that are mounted over RDMA)")
    scope.add_argument("--module", action="store_true",
                       help="check only that the installed module is loaded, or can be")
    command.add_argument("-p", "--port", type=target.parse_port,
                         help=f"the server's RDMA port (default: its mount's, or {RDMA_PORT})")


def _report(args: argparse.Namespace) -> Report:
    if args.port and args.module:
        raise Misuse("argument -p/--port: not allowed with argument --module")
    if args.port and args.server and args.server.port not in (None, args.port):
        raise Misuse(f"the port is given as both {args.server.port} and {args.port}")
    if args.module:
        return _examine_module()
    mounts = nfs_mounts()
    return _examine(target.Scope(args.server, args.port, mounts), mounts)


def run(args: argparse.Namespace) -> Exit:
    findings = []
    for name, finding in _report(args):
        findings.append({"check": name, **finding._asdict()})
        if not args.json:
            level = finding.level.upper() if finding.level == "fault" else finding.level
            print(printable(f"{level:8}{name}: {finding.message}."))
            for line in textwrap.wrap(printable(finding.advice), 90, break_on_hyphens=False):
                print(f"{'':8}{line}")

    levels = Counter(finding["level"] for finding in findings)
    if args.json:
        print_json({"faults": levels["fault"], "warnings": levels["warning"],
                    "skipped": levels["skipped"], "findings": findings})
    else:
        print(" ".join(f"{words}: {levels[level]}." for level, words in _TOTALS.items()
                       if levels[level]) or "No fault found.")
    return Exit.TROUBLE if levels["fault"] else Exit.WELL
