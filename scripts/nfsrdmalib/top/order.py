# SPDX-License-Identifier: GPL-2.0-only
"""The orders in which top can list its rows."""

from collections.abc import Callable
from operator import itemgetter

from ..record import Fields


def _bytes(line: Fields) -> float:
    return float(line["bytes_sent_per_second"] + line["bytes_received_per_second"])


def _time(*histograms: str) -> Callable[[Fields], float]:
    return lambda line: sum(line.get(f"{name}_mean_us") or 0 for name in histograms)


_OF_PEERS_ONLY: dict[str, Callable[[Fields], float]] = {
    "connections": itemgetter("connections"),
    "latency": _time("rpc", "transport", "nfsd"),
    "transport": _time("transport"),
    "nfsd": _time("nfsd"),
}
_MEASURES: dict[str, Callable[[Fields], float]] = {
    "rpcs": itemgetter("rpcs_per_second"),
    "bytes": _bytes,
    "sent": itemgetter("bytes_sent_per_second"),
    "received": itemgetter("bytes_received_per_second"),
    "waiting": itemgetter("rpcs_waiting"),
    "oldest": itemgetter("oldest_call_ms"),
    **_OF_PEERS_ONLY,
}
KEYS = ("load", *_MEASURES)


def suits_connections(key: str) -> bool:
    return key not in _OF_PEERS_ONLY


def _load(lines: list[Fields]) -> Callable[[Fields], float]:
    """Few large WRITEs are a load, and so are many GETATTRs."""
    rpcs = sum(line["rpcs_per_second"] for line in lines) or 1
    traffic = sum(map(_bytes, lines)) or 1
    return lambda line: float(line["rpcs_per_second"] / rpcs) + _bytes(line) / traffic


def largest_first(lines: list[Fields], key: str) -> list[Fields]:
    return sorted(lines, key=_load(lines) if key == "load" else _MEASURES[key], reverse=True)
