# SPDX-License-Identifier: GPL-2.0-only
"""Samples of the record, and what has happened between two of them."""

import time
from typing import NamedTuple

from .. import latency, peers, record
from ..latency import Histogram
from ..record import Fields

PEER_COUNTERS = ("rpcs", "bytes_sent", "bytes_received", "stalls")
CONNECTION_COUNTERS = (*PEER_COUNTERS, "send_queue_stalls")


class Sample(NamedTuple):
    time: float
    connections: dict[int, Fields]
    # By role and peer, with the sums.
    peers: dict[tuple[str, str], Fields]


def sample(with_peers: bool) -> Sample:
    now = time.monotonic()
    connections = record.without_listeners(record.connections())
    sums, hosts = peers.with_gauges(connections) if with_peers else ([], [])
    return Sample(now, {line["id"]: line for line in connections},
                  {(line["role"], line["peer"]): line for line in sums + hosts})


def _rates(before: Fields, after: Fields, seconds: float, counters: tuple[str, ...]) -> Fields:
    """What is new has counted from zero."""
    return {f"{name}_per_second": round(max(after[name] - before.get(name, 0), 0) / seconds, 1)
            for name in counters}


def _latencies(before: Fields, after: Fields) -> Fields:
    means = {}
    for name in latency.OF_ROLE.get(after["role"], ()):
        times = Histogram.of(after, name)
        if before:
            times = times.since(Histogram.of(before, name))
        means[f"{name}_mean_us"] = times.mean_us()
    return means


def of_connections(before: Sample, after: Sample) -> list[Fields]:
    seconds = after.time - before.time
    return [line | _rates(before.connections.get(number, {}), line, seconds, CONNECTION_COUNTERS)
            for number, line in after.connections.items()]


def of_peers(before: Sample, after: Sample) -> list[Fields]:
    """Those that are here, or that have come and gone in between."""
    lines = []
    for key, line in after.peers.items():
        earlier = before.peers.get(key, {})
        if line["connections"] or line["rpcs"] != earlier.get("rpcs", 0):
            lines.append(line | _rates(earlier, line, after.time - before.time, PEER_COUNTERS)
                         | _latencies(earlier, line))
    return lines
