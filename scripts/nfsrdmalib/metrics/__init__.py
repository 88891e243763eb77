# SPDX-License-Identifier: GPL-2.0-only
"""nfsrdma metrics."""

import argparse
from collections.abc import Iterator

from .. import peers, record
from ..arguments import bounded
from ..budget import server_budget
from ..module import loaded_module
from ..output import Exit, print_json
from ..paths import table
from ..record import Fields
from . import of_connections, of_peers
from .family import Family, Labels, Sample

DEFAULT_PEERS = 250
MOST_TRANSPORTS = 250
# The field, the metric and its help.
PER_SHARE = (
    ("limit", "limit_bytes", "The size of a share of the budget."),
    ("used", "used_bytes", "Memory that is charged to the share."),
    ("waiting", "waiting_connections", "Connections that wait for the share."),
    ("shortages", "shortages_total", "Times that the share had too little left."),
)
PER_PATH = (
    ("transports", "transports", "Transports that are connected over the path."),
    ("homes", "homes", "Transports that belong on the path."),
    ("failures", "failures_total", "Times that the path went down."),
)
PATH_STATES = ("untried", "up", "recovering", "down")


def add_arguments(command: argparse.ArgumentParser) -> None:
    command.add_argument("--peers", type=bounded(int, 0, 1e6), default=DEFAULT_PEERS, metavar="N",
                         help=f"series for at most so many peers (default: {DEFAULT_PEERS})")
    command.add_argument("-c", "--connections", action="store_true",
                         help="series for every connection, a server's too, without a bound")


def _path_labels(path: Fields, **more: str) -> Labels:
    return {key: str(path[key]) for key in ("server", "path", "local", "remote")} | more


def _path_families() -> Iterator[Family]:
    paths = table.lines()
    yield Family("nfsrdma_path_info", "Why a path last failed.",
                 [Sample(_path_labels(path, last_error=path["last_error"]), 1) for path in paths])
    yield Family("nfsrdma_path_state", "1 for the state that the path is in.",
                 [Sample(_path_labels(path, state=state), int(path["state"] == state))
                  for path in paths for state in PATH_STATES])
    for key, name, text in PER_PATH:
        yield Family(f"nfsrdma_path_{name}", text,
                     [Sample(_path_labels(path), path[key]) for path in paths])


def _budget_families(lines: list[Fields]) -> Iterator[Family]:
    if budget := server_budget(lines):
        yield Family("nfsrdma_budget_bytes", "The server's memory budget.",
                     [Sample({}, budget.size)])
        for key, name, text in PER_SHARE:
            yield Family(f"nfsrdma_budget_share_{name}", text,
                         [Sample({"share": share["share"]}, share[key]) for share in budget.shares])


def _families(args: argparse.Namespace) -> Iterator[Family]:
    module = loaded_module()
    lines = record.connections() if module.keeps_record else []
    connections = record.without_listeners(lines)
    yield Family("nfsrdma_module_info", "Which rpcrdma module is loaded.",
                 [Sample({"kind": module.kind, "version": module.version or ""}, 1)])
    yield Family("nfsrdma_listener_up", "1 if the listener takes connections.",
                 [Sample({"id": str(line["id"]), "local": line["local"]},
                         int(not record.is_down(line)))
                  for line in lines if line["role"] == "listener"])
    yield from _budget_families(lines)
    yield from of_peers.families(connections, args.peers)
    # A mount's series survive reconnects. An older module has nothing but those of connections.
    chosen = connections
    if not args.connections and peers.are_counted():
        chosen = [line for line in connections if line["role"] == "client"][:MOST_TRANSPORTS]
        yield Family("nfsrdma_omitted_connections", "Connections that have no series of their own.",
                     [Sample({}, len(connections) - len(chosen))])
    yield from of_connections.families(chosen)
    yield from _path_families()


def run(args: argparse.Namespace) -> Exit:
    families = (family for family in _families(args) if family.samples)
    if args.json:
        print_json({"metrics": [family.as_json() for family in families]})
    else:
        # All or nothing, since a collector would take a part for the whole.
        print("\n".join(family.as_text() for family in families))
    return Exit.WELL
