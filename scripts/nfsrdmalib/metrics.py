# SPDX-License-Identifier: GPL-2.0-only
"""nfsrdma metrics."""

import argparse
from typing import NamedTuple

from . import record
from .budget import server_budget
from .mounts import nfs_mounts, points_of
from .output import Exit, print_json
from .module import loaded_module
from .paths import show, table
from .record import Fields

# The field, the metric and its help. A name in _total is a counter; a field in _ms gives seconds.
PER_CONNECTION = (
    ("established", "established", "1 if the connection is up."),
    ("down", "down", "1 if RPCs wait for a connection that has failed."),
    ("credits", "credits", "Credits granted."),
    ("credits_used", "credits_used", "Calls that hold a credit."),
    ("rpcs_waiting", "rpcs_waiting", "Calls that wait to be sent, or for an nfsd thread."),
    ("oldest_call_ms", "oldest_call_seconds", "Age of the oldest Call without a Reply."),
    ("inline_send", "inline_send_bytes", "Largest message that is sent inline."),
    ("inline_receive", "inline_receive_bytes", "Largest message that is received inline."),
    ("mrs", "memory_regions", "Memory regions that exist."),
    ("memory", "memory_bytes", "Memory held, without the device's queues."),
    ("rpcs", "rpcs_total", "Calls sent by a client, or received by a server."),
    ("bytes_sent", "sent_bytes_total", "Bytes sent, inline and in chunks."),
    ("bytes_received", "received_bytes_total", "Bytes received, inline and in chunks."),
    ("stalls", "stalls_total", "Waits for a credit or a buffer."),
    ("send_queue_stalls", "send_queue_stalls_total", "Waits for room in the Send Queue."),
    ("reconnects", "reconnects_total", "Connections made after the first."),
    ("failed_attempts", "failed_attempts_total", "Attempts to connect that failed."),
    ("failed_rpcs", "failed_rpcs_total", "Messages that were malformed or refused."),
)
PER_SERVER_CONNECTION = (
    ("budget_used", "budget_used_bytes", "Memory that is charged to the budget."),
    ("budget_awaited", "budget_awaited_bytes", "Memory that it waits for, to move data."),
)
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
PER_TRANSPORT = (
    ("path", "path", "The number of the path in use, or 0."),
    ("home", "home_path", "The number of the path that it belongs on."),
    ("moves", "moves_total", "Moves to another path."),
)

Sample = tuple[dict[str, str], float]


class Family(NamedTuple):
    name: str
    help: str
    samples: list[Sample]

    @property
    def kind(self) -> str:
        return "counter" if self.name.endswith("_total") else "gauge"


def _labels(connection: Fields, **more: str) -> dict[str, str]:
    # A move must not start a new series.
    return {"id": str(connection["id"]), "role": connection["role"],
            "peer": record.named_peer(connection)} | more


def _path_labels(path: Fields, **more: str) -> dict[str, str]:
    return {key: str(path[key]) for key in ("server", "path", "local", "remote")} | more


def _path_families(lines: list[Fields]) -> list[Family]:
    paths, transports = table.lines(), list(filter(show.has_path, lines))
    return [
        Family("nfsrdma_path_info", "Why a path last failed.",
               [(_path_labels(path, last_error=path["last_error"]), 1) for path in paths]),
        Family("nfsrdma_path_state", "1 for the state that the path is in.",
               [(_path_labels(path, state=state), int(path["state"] == state))
                for path in paths for state in PATH_STATES]),
        *(Family(f"nfsrdma_path_{name}", text, [(_path_labels(path), path[key]) for path in paths])
          for key, name, text in PER_PATH),
        Family("nfsrdma_connection_path_info", "Why a transport last moved, and why it waits.",
               [(_labels(line, moved_for=line["moved_for"], waits_for=line["waits_for"]), 1)
                for line in transports]),
        Family("nfsrdma_connection_move_withheld", "1 if it waits, since a move would be unsafe.",
               [(_labels(line), int(show.waits(line))) for line in transports]),
        *(Family(f"nfsrdma_connection_{name}", text,
                 [(_labels(line), line[key]) for line in transports])
          for key, name, text in PER_TRANSPORT),
    ]


def _budget_families(lines: list[Fields]) -> list[Family]:
    budget = server_budget(lines)
    if not budget:
        return []
    return [
        Family("nfsrdma_budget_bytes", "The server's memory budget.", [({}, budget.size)]),
        *(Family(f"nfsrdma_budget_share_{name}", text,
                 [({"share": share["share"]}, share[key]) for share in budget.shares])
          for key, name, text in PER_SHARE),
        *(Family(f"nfsrdma_connection_{name}", text,
                 [(_labels(line), line[key]) for line in lines
                  if line["role"] == "server" and key in line])
          for key, name, text in PER_SERVER_CONNECTION),
    ]


def _families() -> list[Family]:
    module = loaded_module()
    lines = record.connections() if module.keeps_record else []
    mounts = nfs_mounts()
    connections = [line | {"established": line["state"] == "established",
                           "down": record.is_down(line)}
                   for line in lines if line["role"] != "listener"]
    return [
        Family("nfsrdma_module_info", "Which rpcrdma module is loaded.",
               [({"kind": module.kind, "version": module.version or ""}, 1)]),
        Family("nfsrdma_listener_up", "1 if the listener takes connections.",
               [({"id": str(line["id"]), "local": line["local"]}, int(not record.is_down(line)))
                for line in lines if line["role"] == "listener"]),
        Family("nfsrdma_connection_info", "A connection's device, and why it last failed.",
               [(_labels(line, device=line["device"], last_error=line["last_error"]), 1)
                for line in connections]),
        Family("nfsrdma_mount_info", "A mount point that uses the connection.",
               [(_labels(line, mountpoint=point), 1)
                for line in connections for point in points_of(line, mounts)]),
        *(Family(f"nfsrdma_connection_{name}", text,
                 [(_labels(line), line[key] / 1000 if key.endswith("_ms") else int(line[key]))
                  for line in connections]) for key, name, text in PER_CONNECTION),
        *_path_families(lines),
        *_budget_families(lines),
    ]


def _quoted(value: str) -> str:
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def run(args: argparse.Namespace) -> Exit:
    families = [family for family in _families() if family.samples]
    if args.json:
        print_json({"metrics": [
            {"name": family.name, "type": family.kind, "help": family.help,
             "samples": [{"labels": labels, "value": value} for labels, value in family.samples]}
            for family in families]})
        return Exit.WELL
    for family in families:
        print(f"# HELP {family.name} {family.help}\n# TYPE {family.name} {family.kind}")
        for labels, value in family.samples:
            pairs = ",".join(f"{key}={_quoted(text)}" for key, text in labels.items())
            print(f"{family.name}{{{pairs}}} {value}" if pairs else f"{family.name} {value}")
    return Exit.WELL
