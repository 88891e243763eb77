# SPDX-License-Identifier: GPL-2.0-only
"""nfsrdma paths check."""

import argparse
from typing import Optional

from ..mounts import RDMA_PORT, Mount, nfs_mounts
from ..output import Exit, print_json, printable
from ..record import Fields
from ..system import Unavailable
from . import address, config, table, verdict
from .config import DEFAULT_FILE, Pair, Server
from .verdict import Verdict
from .visit import Export, Visit, visit

ENDINGS = {"ok": (Exit.WELL, "All paths pass."),
           "fault": (Exit.TROUBLE, "The paths do not pass."),
           "unchecked": (Exit.UNAVAILABLE, "Not everything could be checked, so this is no pass.")}


def parse_export(text: str) -> tuple[Optional[str], str]:
    """[SERVER:]/PATH, as an argument."""
    server, slash, path = text.partition("/")
    if not slash or server and not server.endswith(":"):
        raise argparse.ArgumentTypeError(f"'{text}' is neither /PATH nor SERVER:/PATH")
    try:
        return address.parse(server[:-1]) if server else None, slash + path
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"'{server[:-1]}' {error}") from error


def _visits(server: Server, port: int, exports: list[Export]) -> list[Visit]:
    return [visit(pair, transport, port, exports)
            for pair in server.pairs for transport in ("tcp", "rdma")]


def _visits_for_path(server: Server, port: int, path: str) -> tuple[list[Export], list[Visit]]:
    """By NFSv4, unless only NFSv3 has the path."""
    by_4, by_3 = [Export(path, 4)], [Export(path, 3)]
    first = _visits(server, port, by_4)
    if any(one.roots for one in first) or not any(one.answered for one in first):
        return by_4, first
    second = _visits(server, port, by_3)
    if any(one.roots for one in second) or not any(one.identity for one in first):
        return by_3, second
    return by_4, first


def _as_fields(one: Visit) -> Fields:
    identity = one.identity
    return {**one.pair._asdict(), "transport": one.transport,
            "level": verdict.worst([problem.level for problem in one.problems]),
            "problems": [problem.text for problem in one.problems],
            "owner": verdict.text_of(identity.owner) if identity else None,
            "scope": verdict.text_of(identity.scope) if identity else None,
            "exports": [{"export": export.path, "version": export.version,
                         "handle": root.handle.hex(), "rights": root.named_rights}
                        for export, root in one.roots.items()]}


def _examine(server: Server, mounts: list[Mount], path: Optional[str],
             port: Optional[int]) -> Fields:
    mounts = [mount for mount in mounts
              if address.bare(mount.server[0]) == address.bare(server.address)]
    port = port or next((mount.server[1] for mount in mounts if mount.over_rdma), 0) or RDMA_PORT
    if path:
        exports, visits = _visits_for_path(server, port, path)
    else:
        exports = sorted({Export(mount.export, mount.version) for mount in mounts})
        visits = _visits(server, port, exports)

    # The pairs could agree with each other, and all reach another server than the mounts name.
    named = [] if any(pair.remote == server.address for pair in server.pairs) else [
        visit(Pair(address.ANY, server.address), "tcp", port,
              [] if any(one.identity for one in visits) else exports)]
    same_server = verdict.of_server(named + visits, exports)
    same_exports = [verdict.of_export(visits, export) for export in exports] or [
        Verdict("unchecked", "nothing is mounted from this server; name an export to check")]
    connections = [_as_fields(one) for one in named + visits]
    return {"server": server.address, "port": port,
            "level": verdict.worst([one["level"] for one in connections]
                                   + [one.level for one in (same_server, *same_exports)]),
            "connections": connections, "same_server": same_server._asdict(),
            "same_exports": [one._asdict() for one in same_exports]}


def _print(report: Fields) -> None:
    def line(level: str, text: str) -> None:
        print(printable(f"{level.upper() if level == 'fault' else level:10}{text}."))

    print(f"Server {report['server']}, RDMA port {report['port']}:")
    for one in report["connections"]:
        line(one["level"], f"{Pair(one['local'], one['remote'])} over {one['transport'].upper()}: "
                           + ("; ".join(one["problems"]) or "the server answers"))
    for one in (report["same_server"], *report["same_exports"]):
        line(one["level"], one["message"])


def run(args: argparse.Namespace) -> Exit:
    file = args.file or DEFAULT_FILE
    if not args.file and config.is_absent(file):
        raise Unavailable(f"there is no {file}, so nothing was checked")
    only, path = args.export or (None, None)
    servers = [server for server in config.read(file, table.limits())
               if only in (None, server.address)]
    if not servers:
        raise Unavailable(f"{file} has no section for {only or 'any server'}, so nothing was "
                          "checked")

    mounts, reports = nfs_mounts(), []
    for server in servers:
        reports.append(_examine(server, mounts, path, args.port))
        if not args.json:
            _print(reports[-1])
    level = verdict.worst([report["level"] for report in reports])
    status, ending = ENDINGS[level]
    if args.json:
        print_json({"level": level, "servers": reports})
    else:
        print(ending)
    return status
