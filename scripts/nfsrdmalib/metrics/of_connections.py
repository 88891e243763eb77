# SPDX-License-Identifier: GPL-2.0-only
"""The metrics of each connection. A server's end with the connection, and a mount's with it."""

from collections.abc import Iterator

from .. import record
from ..mounts import MountPoints, nfs_mounts
from ..paths import show
from ..record import Fields
from .family import Family, Labels, Sample, value_of

# The field, the metric and its help.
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
PER_TRANSPORT = (
    ("path", "path", "The number of the path in use, or 0."),
    ("home", "home_path", "The number of the path that it belongs on."),
    ("moves", "moves_total", "Moves to another path."),
)


def _labels(connection: Fields, **more: str) -> Labels:
    # A move must not start a new series.
    return {"id": str(connection["id"]), "role": connection["role"],
            "peer": record.named_peer(connection)} | more


def _of_fields(fields: tuple[tuple[str, str, str], ...], lines: list[Fields]) -> Iterator[Family]:
    labels = list(map(_labels, lines))
    for key, name, text in fields:
        yield Family(f"nfsrdma_connection_{name}", text,
                     [Sample(own, value_of(line, key)) for own, line in zip(labels, lines)])


def families(connections: list[Fields]) -> Iterator[Family]:
    lines: list[Fields] = [
        line | {"established": record.is_established(line), "down": record.is_down(line)}
        for line in connections]
    points = MountPoints(nfs_mounts())
    yield Family("nfsrdma_connection_info", "A connection's device, and why it last failed.",
                 [Sample(_labels(line, device=line["device"], last_error=line["last_error"]), 1)
                  for line in lines])
    yield Family("nfsrdma_mount_info", "A mount point that uses the connection.",
                 [Sample(_labels(line, mountpoint=point), 1)
                  for line in lines for point in points.of(line)])
    yield from _of_fields(PER_CONNECTION, lines)
    yield from _of_fields(PER_SERVER_CONNECTION, [
        line for line in lines if line["role"] == "server" and "budget_used" in line])

    transports = list(filter(show.has_path, lines))
    yield Family("nfsrdma_connection_path_info", "Why a transport last moved, and why it waits.",
                 [Sample(_labels(line, moved_for=line["moved_for"], waits_for=line["waits_for"]), 1)
                  for line in transports])
    yield Family("nfsrdma_connection_move_withheld", "1 if it waits, since a move would be unsafe.",
                 [Sample(_labels(line), int(show.waits(line))) for line in transports])
    yield from _of_fields(PER_TRANSPORT, transports)
