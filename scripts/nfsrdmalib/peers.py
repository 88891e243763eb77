# SPDX-License-Identifier: GPL-2.0-only
"""What the module counts for each peer, joined with what that peer's connections do now."""

from collections import defaultdict

from . import record
from .module import RECORD
from .paths import address
from .record import Fields

# The peer of the line that has a role's sums.
ALL = "all"


def are_counted() -> bool:
    """Not by an older module, which may still be loaded after an upgrade."""
    return (RECORD / "peers").exists()


def host_of(connection: Fields) -> str:
    return address.bare(record.named_peer(connection))


def _gauges(peer: Fields, connections: list[Fields]) -> Fields:
    oldest = max((line["oldest_call_ms"] for line in connections), default=0)
    return {"down": sum(map(record.is_down, connections)),
            "rpcs_waiting": sum(line["rpcs_waiting"] for line in connections),
            # A Call that is sent again looks new to the server.
            "oldest_call_ms": oldest and max(oldest, peer.get("unanswered_ms", 0))}


def with_gauges(connections: list[Fields]) -> tuple[list[Fields], list[Fields]]:
    """The sums of each role, and the peers."""
    if not are_counted():
        return [], []
    own: dict[tuple[str, str], list[Fields]] = defaultdict(list)
    for line in connections:
        own[line["role"], host_of(line)].append(line)
        own[line["role"], ALL].append(line)

    sums: dict[str, Fields] = {}
    peers = []
    for peer in record.peers():
        peer.update(_gauges(peer, own.get((peer["role"], address.bare(peer["peer"])), [])))
        if peer["peer"] == ALL:
            sums[peer["role"]] = peer
        else:
            peers.append(peer)
    for peer in peers:
        total = sums[peer["role"]]
        total["oldest_call_ms"] = max(total["oldest_call_ms"], peer["oldest_call_ms"])
    return list(sums.values()), peers
