# SPDX-License-Identifier: GPL-2.0-only
"""What a stalled Call waits for. The fabric is called fine only if nothing speaks against it."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from .. import record
from ..output import duration
from ..record import Fields
from . import nfsd
from .fabric import Evidence
from .finding import Finding, fault

STALL_MS = 20_000
# A device gives up on a packet after 4 s, and a client that waits probes every 2 s.
FABRIC_MS = 8_000
# A Call that nfsd has had for less may just be passing through.
HELD_MS = 500
# How a server's connections end when nfsd is stuck.
_ENDS_OF_A_STALL = ("none", "peer_disconnected", "call_dropped", "closed_by_nfsd")
NFSD_IS_STUCK = "the fabric is fine, but nfsd does not answer"
ON_THE_SERVER = "Run 'nfsrdma doctor' on the server."
FABRIC_ADVICE = "Check for an MTU mismatch and packet loss, with 'nfsrdma doctor' on the client."
STUCK_ADVICE = ("Look for an export that is frozen, slow or without its storage, and see that "
                "rpc.mountd answers. 'ps -o state,wchan:30 -C nfsd' shows where the threads wait. "
                "More credits would not help.")


class Stall(NamedTuple):
    age_ms: int
    # The host's established connections, that with the oldest Call first.
    lines: list[Fields]
    # Empty on a client, and with an older module.
    peer: Fields


class _Wait(Enum):
    FAILURE = auto()
    MEMORY = auto()
    NFSD = auto()
    UNKNOWN = auto()
    TRANSPORT = auto()


def _cause(name: str) -> str:
    return record.causes().get(name, name)


def of_client(server: str, stall: Stall, evidence: Evidence) -> Finding:
    age, line = stall.age_ms, stall.lines[0]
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
            and not (line["last_error"] == "peer_disconnected" and evidence.is_sound(server))):
        return fault(f"{waited}, over connections that keep ending: {_cause(line['last_error'])}",
                     ON_THE_SERVER)
    if check := evidence.failed_check(server):
        return fault(f"{waited}, and the check '{check}' has found a fault on the way there",
                     "Mend that first. If Calls still wait, run 'nfsrdma doctor' on the server.")
    return fault(f"{NFSD_IS_STUCK}: {waited}",
                 f"Its adapter answers probes. More credits would not help. {ON_THE_SERVER}")


def _recent_error(stall: Stall) -> str:
    is_recent = stall.peer and stall.peer["last_error_ms"] < STALL_MS
    return str(stall.peer["last_error"]) if is_recent else "none"


def _have(stall: Stall, key: str) -> bool:
    return any(line.get(key) for line in stall.lines)


def is_dropped(stall: Stall) -> bool:
    """Free threads drop the copies of a stuck Call, which shows a stall at any age."""
    return _recent_error(stall) == "call_dropped" and _have(stall, "rpcs_with_nfsd")


def _is_held_by_nfsd(line: Fields) -> bool:
    """The oldest Call is known to be with nfsd only if all are."""
    return bool(line["rpcs_with_nfsd"] >= line["credits_used"] > 0
                and line["oldest_call_ms"] >= HELD_MS)


def _wait_of(stall: Stall) -> _Wait:
    if "rpcs_with_nfsd" not in stall.lines[0]:
        return _Wait.UNKNOWN
    if _recent_error(stall) not in _ENDS_OF_A_STALL:
        return _Wait.FAILURE
    if _have(stall, "budget_awaited"):
        return _Wait.MEMORY
    if is_dropped(stall) or _is_held_by_nfsd(stall.lines[0]):
        return _Wait.NFSD
    return _Wait.UNKNOWN if _have(stall, "rpcs_with_nfsd") else _Wait.TRANSPORT


def _of_group(wait: _Wait, stalls: dict[str, Stall]) -> Finding:
    client, oldest = max(stalls.items(), key=lambda item: item[1].age_ms)
    whom = client + (f" (one of {len(stalls)} such clients)" if len(stalls) > 1 else "")
    waited = (f"a Call from {whom} has waited at least {duration(oldest.age_ms)}"
              if oldest.age_ms >= STALL_MS
              else f"{'it' if wait is _Wait.NFSD else 'nfsd'} keeps dropping a Call that {whom} "
                   "sends again")
    busy = (f", and all {nfsd.threads()} threads are busy"
            if any(_have(stall, "rpcs_waiting") for stall in stalls.values()) else "")
    if wait is _Wait.NFSD:
        return fault(f"{NFSD_IS_STUCK}: {waited}{busy}", STUCK_ADVICE)
    if wait is _Wait.FAILURE:
        return fault(f"{waited}, and the transport to it last failed "
                     f"{duration(oldest.peer['last_error_ms'])} ago: "
                     f"{_cause(oldest.peer['last_error'])}",
                     "Run 'nfsrdma doctor' on the client. If Calls still wait once the failures "
                     "have ended, run it here again.")
    if wait is _Wait.MEMORY:
        either = "for nfsd or " if _have(oldest, "rpcs_with_nfsd") else ""
        return fault(f"{waited}, {either}for memory that other Calls hold{busy}",
                     "'nfsrdma status' shows the budget. If nfsd is stuck, mend that first.")
    if wait is _Wait.UNKNOWN:
        return fault(f"{waited}, for nfsd or for the fabric", f"{FABRIC_ADVICE} {STUCK_ADVICE}")
    return fault(f"{waited}, without reaching nfsd",
                 f"Its data does not arrive, or the client takes no Replies. {FABRIC_ADVICE}")


def of_server(stalls: dict[str, Stall]) -> Iterator[Finding]:
    """One finding for all clients that wait for the same, of which there may be thousands."""
    groups: dict[_Wait, dict[str, Stall]] = {wait: {} for wait in _Wait}
    for client, stall in stalls.items():
        groups[_wait_of(stall)][client] = stall
    return (_of_group(wait, group) for wait, group in groups.items() if group)
