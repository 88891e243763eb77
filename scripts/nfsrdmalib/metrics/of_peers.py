# SPDX-License-Identifier: GPL-2.0-only
"""The metrics of each peer, and their sums for the host. They outlive connections."""

from collections.abc import Iterator
from itertools import chain, zip_longest

from .. import peers
from ..latency import Histogram
from ..record import Fields
from .family import Family, Labels, Sample, value_of

FIELDS = (
    ("connections", "connections", "A server's connections, or the transports of mounts."),
    ("down", "connections_down", "Connections that have failed, and that RPCs wait for."),
    ("rpcs_waiting", "rpcs_waiting", "Calls that wait to be sent, or for an nfsd thread."),
    ("oldest_call_ms", "oldest_call_seconds", "Age of the oldest Call without a Reply."),
    ("connects", "connects_total", "Connections that were made."),
    ("lost_connections", "lost_connections_total", "Connections that ended by a failure."),
    ("failed_attempts", "failed_attempts_total", "Attempts to connect that failed."),
    ("rpcs", "rpcs_total", "Calls sent by a client, or received by a server."),
    ("failed_rpcs", "failed_rpcs_total", "Messages that were malformed or refused."),
    ("bytes_sent", "sent_bytes_total", "Bytes sent, inline and in chunks."),
    ("bytes_received", "received_bytes_total", "Bytes received, inline and in chunks."),
    ("stalls", "stalls_total", "Waits for a credit or a buffer."),
)
HISTOGRAMS = (
    ("rpc", "Time from sending a Call to its Reply."),
    ("transport", "Time from the arrival of a Call until it is ready for nfsd."),
    ("nfsd", "Time from then until the Reply, with the wait for a thread."),
)
# A peer has every second bucket, since buckets are most of its series.
PEER_STRIDE = 2
RECENT_MS = 3_600_000


def _labels(line: Fields) -> Labels:
    return {"role": line["role"]} | ({} if line["peer"] == peers.ALL else {"peer": line["peer"]})


def _histogram(line: Fields, name: str, stride: int) -> Iterator[Sample]:
    times, labels = Histogram.of(line, name), _labels(line)
    for bound_us, below in times.cumulative()[::stride]:
        yield Sample(labels | {"le": f"{bound_us / 1e6:.6f}".rstrip("0")}, below, "_bucket")
    yield Sample(labels | {"le": "+Inf"}, times.total, "_bucket")
    yield Sample(labels, times.sum_us / 1e6, "_sum")
    yield Sample(labels, times.total, "_count")


def _families(prefix: str, lines: list[Fields], stride: int) -> Iterator[Family]:
    yield Family(f"{prefix}_info", "The cause of the last failure.",
                 [Sample(_labels(line) | {"last_error": line["last_error"]}, 1) for line in lines])
    for key, name, text in FIELDS:
        yield Family(f"{prefix}_{name}", text,
                     [Sample(_labels(line), value_of(line, key)) for line in lines])
    for name, text in HISTOGRAMS:
        yield Family(f"{prefix}_{name}_duration_seconds", text,
                     [sample for line in lines if f"{name}_us" in line
                      for sample in _histogram(line, name, stride)])


def _failed_lately(peer: Fields) -> bool:
    return bool(peer["last_error"] != "none" and peer["last_error_ms"] < RECENT_MS)


def _failures(peer: Fields) -> int:
    return int(peer["lost_connections"] + peer["failed_attempts"] + peer["failed_rpcs"])


def _ranked(lines: list[Fields]) -> list[Fields]:
    """The leaders in RPCs, in bytes and in failures take turns.

    By totals, which change slowly, so that each run chooses much the same peers.
    """
    by_rpcs = sorted(lines, key=lambda peer: -int(peer["rpcs"]))
    by_bytes = sorted(by_rpcs, key=lambda peer: -int(peer["bytes_sent"] + peer["bytes_received"]))
    by_failures = sorted(filter(_failures, by_rpcs),
                         key=lambda peer: (not _failed_lately(peer), -_failures(peer)))
    turns = chain.from_iterable(zip_longest(by_rpcs, by_bytes, by_failures))
    return list({(peer["role"], peer["peer"]): peer for peer in turns if peer}.values())


def _choose(lines: list[Fields], most: int) -> list[Fields]:
    present: list[Fields] = []
    gone: list[Fields] = []
    for peer in lines:
        (present if peer["connections"] or _failed_lately(peer) else gone).append(peer)
    return (_ranked(present) + _ranked(gone))[:most]


def families(connections: list[Fields], most_peers: int) -> Iterator[Family]:
    sums, lines = peers.with_gauges(connections)
    if not sums:
        return
    chosen = _choose(lines, most_peers)
    yield from _families("nfsrdma_host", sums, 1)
    yield from _families("nfsrdma_peer", chosen, PEER_STRIDE)
    yield Family("nfsrdma_omitted_peers", "Peers that have no series of their own.",
                 [Sample({}, len(lines) - len(chosen))])
