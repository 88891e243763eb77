# SPDX-License-Identifier: GPL-2.0-only
"""nfsrdma status."""

import argparse

from . import peers, record
from .budget import Budget, server_budget
from .mounts import MountPoints, nfs_mounts
from .output import Exit, duration, print_json, print_table, printable, size
from .module import loaded_module
from .paths import show
from .record import Fields

HEADING = ("ID", "ROLE", "ADDRESS", "DEVICE", "STATE", "FOR", "CREDITS", "RPCS", "RECONNECTS",
           "MOUNTS")
PEER_HEADING = ("PEER", "CONNECTIONS", "CONNECTS", "LOST", "FAILED ATTEMPTS", "RPCS", "FAILED RPCS")
BUDGET_HEADING = ("SHARE", "USED", "LIMIT", "WAITING", "SHORTAGES")


def _row(connection: Fields) -> list[object]:
    is_listener = connection["role"] == "listener"
    down = record.is_down(connection)
    return [connection["id"], connection["role"], connection["local" if is_listener else "peer"],
            "any" if is_listener and connection["device"] == "none" else connection["device"],
            "down" if down else connection["state"],
            duration(connection["outage_ms" if down else "state_ms"]),
            "-" if is_listener else "{credits_used}/{credits}".format_map(connection),
            connection.get("rpcs", "-"), connection["reconnects"],
            " ".join(connection["mounts"]) or "-"]


def _print_connections(connections: list[Fields]) -> None:
    if not connections:
        print("There is no connection and no listener.")
        return
    print_table(HEADING, [_row(connection) for connection in connections])
    for connection in connections:
        if connection["last_error"] != "none":
            print(f"Last error of {connection['id']}, {duration(connection['last_error_ms'])} ago: "
                  f"{connection['last_error_text']}.")


def _has_history(peer: Fields) -> bool:
    """Whether it says more than the rows of its connections."""
    return bool(peer["last_error"] != "none" or 0 < peer["connections"] < peer["connects"])


def _name(peer: Fields) -> str:
    return f"{'client' if peer['role'] == 'server' else 'server'} {peer['peer']}"


def _print_peers(lines: list[Fields]) -> None:
    if not lines:
        return
    print("\nPeers that have reconnected or failed, across all their connections:")
    print_table(PEER_HEADING, [
        [_name(peer), peer["connections"], peer["connects"], peer["lost_connections"],
         peer["failed_attempts"], peer["rpcs"], peer["failed_rpcs"]] for peer in lines])
    for peer in lines:
        if peer["last_error"] != "none":
            print(f"Last error with {_name(peer)}, {duration(peer['last_error_ms'])} ago: "
                  f"{peer['last_error_text']}.")


def _print_paths(paths: list[Fields], connections: list[Fields]) -> None:
    if paths:
        print()
        show.print_paths(paths)
    if transports := list(filter(show.has_path, connections)):
        print()
        show.print_transports(transports)


def _print_budget(budget: Budget) -> None:
    used = sum(share["used"] for share in budget.shares)
    print(f"\nThe server's memory budget: {size(used)} of {size(budget.size)} in use.")
    print_table(BUDGET_HEADING, [[share["share"], size(share["used"]), size(share["limit"]),
                                  share["waiting"], share["shortages"]] for share in budget.shares])
    if budget.waiting or budget.waiters:
        print(f"Clients that wait for memory: {budget.who_waits()}.")


def run(args: argparse.Namespace) -> Exit:
    module = loaded_module()
    mounts = nfs_mounts()
    connections = record.connections() if module.keeps_record else []
    totals, known = peers.with_gauges(connections)
    causes = record.causes() if module.keeps_record else {}
    for peer in totals + known:
        peer["last_error_text"] = causes.get(peer["last_error"], peer["last_error"])
    points = MountPoints(mounts)
    for connection in connections:
        connection["mounts"] = points.of(connection)
        connection["down"] = record.is_down(connection)
        connection["last_error_text"] = causes.get(connection["last_error"], "")
        if show.has_path(connection):
            connection.update(show.explanations(connection, causes))
    paths = show.explained_paths()
    over_rdma = [mount for mount in mounts if mount.over_rdma]
    budget = server_budget(connections)

    if args.json:
        print_json({"module": module._asdict(), "connections": connections,
                    "mounts": [{"point": mount.point, "server": mount.server[0],
                                "port": mount.server[1]} for mount in over_rdma],
                    **({"totals": totals, "peers": known} if totals else {}),
                    **({"paths": paths} if paths else {}),
                    **({"budget": budget._asdict()} if budget else {})})
    else:
        print(f"Module: {module}.")
        if module.keeps_record:
            _print_connections(connections)
            _print_peers(list(filter(_has_history, known)))
            _print_paths(paths, connections)
            if budget:
                _print_budget(budget)
        elif module.kind != "none":
            print("It keeps no record of its connections; 'nfsrdma doctor' works with it.")
            for mount in over_rdma:
                print(printable(f"{mount.point} is mounted over RDMA from {mount.server[0]}."))
    return Exit.TROUBLE if any(connection["down"] for connection in connections) else Exit.WELL
