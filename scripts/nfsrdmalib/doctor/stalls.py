# SPDX-License-Identifier: GPL-2.0-only
"""Calls that have waited too long on a connection that is up, and what they wait for."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from .. import record
from ..module import loaded_module
from ..mounts import Mount
from ..output import duration
from ..paths import address
from ..record import Fields
from ..system import Unavailable
from . import nfsd
from .finding import Finding, fault

STALL_MS = 20_000
# A device gives up on a packet after 4 s, and a client that waits probes every 2 s.
FABRIC_MS = 8_000
# A new connection may not have its Calls yet.
RESEND_MS = 1_000
ON_THE_SERVER = "Run 'nfsrdma doctor' on the server."
STUCK_ADVICE = ("Look for an export that is frozen, slow or without its storage, and see that "
                "rpc.mountd answers. 'ps -o state,wchan:30 -C nfsd' shows where the threads wait. "
                "More credits would not help.")


class Stall(NamedTuple):
    age_ms: int
    line: Fields


def _host(line: Fields) -> tuple[str, str]:
    return line["role"], address.bare(record.named_peer(line))


def _served_peers(lines: list[Fields]) -> dict[str, Fields]:
    """An older module has none."""
    if any(line["role"] == "server" and line["credits_used"] for line in lines):
        with contextlib.suppress(Unavailable):
            return {address.bare(peer["peer"]): peer for peer in record.peers()
                    if peer["role"] == "server"}
    return {}


def _stalls(lines: list[Fields]) -> dict[tuple[str, str], Stall]:
    """The longest of each host."""
    peers = _served_peers(lines)
    found: dict[tuple[str, str], Stall] = {}
    for line in lines:
        if line["state"] != "established":
            continue
        role, host = key = _host(line)
        age, is_dropping = line["oldest_call_ms"], False
        if role == "server" and line["credits_used"] and (peer := peers.get(host)):
            age = max(age, peer["unanswered_ms"])
            # Free threads drop the copies of a stuck Call, which shows a stall at any age.
            is_dropping = (peer["last_error"] == "call_dropped" and line["rpcs_with_nfsd"]
                           and peer["last_error_ms"] < STALL_MS)
        if (age >= STALL_MS or is_dropping) and (key not in found or age > found[key].age_ms):
            found[key] = Stall(age, line)
    return found


def _of_client(server: str, stall: Stall, large_packets_pass: bool) -> Finding:
    age, line = stall
    waited = f"a Call to {server} has waited {duration(age)}"
    if not line.get("probes"):
        return fault(f"{waited}, for nfsd or for the fabric",
                     f"This connection has no probes, which would tell them apart. {ON_THE_SERVER}")
    if line["quiet_ms"] >= FABRIC_MS:
        return fault(f"{waited}, and its adapter has been silent for {duration(line['quiet_ms'])}",
                     "Check the link, and that the server is up.")
    # A server also closes when its large Replies are lost, which no probe shows.
    was_lost = line["last_error"] not in ("none", "reply_timeout") and line["last_error_ms"] < age
    if (was_lost and line["state_ms"] < FABRIC_MS
            and not (line["last_error"] == "peer_disconnected" and large_packets_pass)):
        cause = record.causes().get(line["last_error"], line["last_error"])
        return fault(f"{waited}, over connections that keep ending: {cause}", ON_THE_SERVER)
    return fault(f"the fabric is fine, but nfsd does not answer: {waited}",
                 f"Its adapter answers probes. More credits would not help. {ON_THE_SERVER}")


def _whose(stalls: dict[str, Stall]) -> str:
    client, oldest = max(stalls.items(), key=lambda item: item[1].age_ms)
    whom = client + (f" (one of {len(stalls)} such clients)" if len(stalls) > 1 else "")
    if oldest.age_ms < STALL_MS:
        return f"it keeps dropping a Call that {whom} sends again"
    return f"a Call from {whom} has waited at least {duration(oldest.age_ms)}"


def _of_server(stalls: dict[str, Stall]) -> Iterator[Finding]:
    """One finding for all clients, of which there may be thousands."""
    with_nfsd = {client: stall for client, stall in stalls.items()
                 if stall.line.get("rpcs_with_nfsd")}
    if with_nfsd:
        are_busy = any(stall.line["rpcs_waiting"] for stall in with_nfsd.values())
        yield fault(f"the fabric is fine, but nfsd does not answer: {_whose(with_nfsd)}"
                    + (f", and all {nfsd.threads()} threads are busy" if are_busy else ""),
                    STUCK_ADVICE)
    if rest := {client: stall for client, stall in stalls.items() if client not in with_nfsd}:
        if any("rpcs_with_nfsd" not in stall.line for stall in rest.values()):
            yield fault(f"{_whose(rest)}, for nfsd or for the fabric", STUCK_ADVICE)
        elif any(stall.line["budget_awaited"] for stall in rest.values()):
            yield fault(f"{_whose(rest)}, for memory that other Calls hold",
                        "'nfsrdma status' shows the budget. If nfsd is stuck, mend that first.")
        else:
            yield fault(f"{_whose(rest)}, without reaching nfsd",
                        "Its data does not arrive, or the client takes no Replies. Check for an "
                        "MTU mismatch and packet loss, with 'nfsrdma doctor' on the client.")


def _lines() -> list[Fields]:
    if not loaded_module().keeps_record:
        return []
    return record.without_listeners(record.connections())


class Watch:
    """Looks twice, since timeouts make a stalled connection come and go."""

    def __init__(self) -> None:
        self._before = {}
        with contextlib.suppress(Unavailable):
            self._before = _stalls(_lines())

    def check(self, mounts: list[Mount], sound_servers: set[str]) -> Iterator[Finding]:
        """To the sound servers and back, packets of the full size have just passed."""
        module = loaded_module()
        if not module.keeps_record and (any(mount.over_rdma for mount in mounts)
                                        or nfsd.ports("rdma")):
            raise Unavailable(f"the age of Calls and recent failures are not known: {module}")
        lines = _lines()
        settled = {_host(line) for line in lines
                   if line["state"] == "established" and line["state_ms"] >= RESEND_MS}
        stalls = {key: stall for key, stall in self._before.items()
                  if key not in settled} | _stalls(lines)
        for (role, host), stall in stalls.items():
            if role == "client":
                yield _of_client(host, stall, host in sound_servers)
        yield from _of_server({host: stall for (role, host), stall in stalls.items()
                               if role == "server"})
