# SPDX-License-Identifier: GPL-2.0-only
"""Finds the Calls that have waited too long on a connection that is up."""

import contextlib
from collections.abc import Iterator

from .. import peers, record
from ..module import loaded_module
from ..mounts import Mount
from ..paths import address
from ..record import Fields
from ..system import Unavailable
from . import blame, nfsd
from .blame import STALL_MS, Stall
from .fabric import Evidence
from .finding import Finding
from .target import Scope

# A new connection may not have its Calls yet.
RESEND_MS = 1_000


def _host(line: Fields) -> tuple[str, str]:
    return line["role"], peers.host_of(line)


def _served_peers(lines: list[Fields]) -> dict[str, Fields]:
    """An older module has none."""
    if any(line["role"] == "server" and line["credits_used"] for line in lines):
        with contextlib.suppress(Unavailable):
            return {address.bare(peer["peer"]): peer for peer in record.peers()
                    if peer["role"] == "server"}
    return {}


def _stalls(lines: list[Fields]) -> dict[tuple[str, str], Stall]:
    """One for each host that has any."""
    served = _served_peers(lines)
    hosts: dict[tuple[str, str], list[Fields]] = {}
    for line in lines:
        if record.is_established(line):
            hosts.setdefault(_host(line), []).append(line)
    found = {}
    for (role, host), own in hosts.items():
        own.sort(key=lambda line: -int(line["oldest_call_ms"]))
        has_calls = role == "server" and any(line["credits_used"] for line in own)
        peer = served.get(host, {}) if has_calls else {}
        stall = Stall(max(own[0]["oldest_call_ms"], peer.get("unanswered_ms", 0)), own, peer)
        if stall.age_ms >= STALL_MS or blame.is_dropped(stall):
            found[role, host] = stall
    return found


def _lines(scope: Scope) -> list[Fields]:
    if not loaded_module().keeps_record:
        return []
    return list(filter(scope.covers, record.without_listeners(record.connections())))


class Watch:
    """Looks twice, since timeouts make a stalled connection come and go."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._before = {}
        with contextlib.suppress(Unavailable):
            self._before = _stalls(_lines(scope))

    def check(self, mounts: list[Mount], evidence: Evidence) -> Iterator[Finding]:
        module = loaded_module()
        if not module.keeps_record and (any(mount.over_rdma for mount in mounts)
                                        or nfsd.ports("rdma")):
            raise Unavailable(f"the age of Calls and recent failures are not known: {module}")
        lines = _lines(self._scope)
        settled = {_host(line) for line in lines
                   if record.is_established(line) and line["state_ms"] >= RESEND_MS}
        stalls = _stalls(lines) | {key: stall for key, stall in self._before.items()
                                   if key not in settled}
        for (role, host), stall in stalls.items():
            if role == "client":
                yield blame.of_client(host, stall, evidence)
        yield from blame.of_server({host: stall for (role, host), stall in stalls.items()
                                    if role == "server"})
