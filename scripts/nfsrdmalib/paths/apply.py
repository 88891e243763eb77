# SPDX-License-Identifier: GPL-2.0-only
"""nfsrdma paths apply."""

import argparse
from collections.abc import Iterator

from ..module import loaded_module
from ..output import Exit, counted, print_json, printable
from ..streams import complain
from ..system import Unavailable
from . import address, config, table
from .config import DEFAULT_FILE, Server


def _warnings(servers: list[Server]) -> Iterator[str]:
    for server in servers:
        if server.hold == 0:
            yield (f"hold = 0 for {server.address}: on NFS 3 and 4.0 a Call that is sent again "
                   "after a move can run twice, or undo a newer write")
    wanted = {pair.local for server in servers for pair in server.pairs} - {address.ANY}
    try:
        for local in address.missing(sorted(wanted)) if wanted else []:
            yield f"this host does not have {local} now; its paths are down until it does"
    except Unavailable as reason:
        yield f"the local addresses were not checked: {reason}"


def run(args: argparse.Namespace) -> Exit:
    file = args.file or DEFAULT_FILE
    absent = not args.file and config.is_absent(file)
    servers = [] if absent else config.read(file, table.limits())
    warnings = list(_warnings(servers))
    # First, as a missing interface may be why the module rejects the table.
    for warning in [] if args.json else warnings:
        complain(printable(f"nfsrdma: warning: {warning}."))

    # The unit runs this on every host, whichever module it has.
    applied = not absent or table.FILE.exists()
    if applied:
        table.require()
        table.replace(servers)

    paths = sum(len(server.pairs) for server in servers)
    if args.json:
        print_json({"file": None if absent else str(file), "applied": applied, "warnings": warnings,
                    "servers": [{"server": server.address, "hold": server.hold,
                                 "paths": [pair._asdict() for pair in server.pairs]}
                                for server in servers]})
    elif not applied:
        print(f"There is no {file}, and no table to clear: {loaded_module()}.")
    elif absent:
        print(f"There is no {file}, so no paths are in force.")
    else:
        print(printable(f"Applied {file}: {counted(paths, 'path')} to "
                        f"{counted(len(servers), 'server')}."))
    return Exit.WELL
