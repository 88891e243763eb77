# SPDX-License-Identifier: GPL-2.0-only
"""What has failed of late. A mount that was refused leaves nothing else to look at."""

import time
from collections.abc import Iterator

from .. import record
from ..module import loaded_module
from ..output import counted, duration
from ..paths import address
from ..record import Fields
from .finding import Finding, warning
from .target import Scope

RECENT_SECONDS = 600
MOST_SHOWN = 5
_KINDS = {"connect_failed": ("failed attempt", "to connect with"),
          "disconnected": ("lost connection", "with"), "rpc_failed": ("failed RPC", "with")}
# The client's own way to end the RPC of a killed process.
_HARMLESS = ("cancelled_call", "late_reply")


def _other_end(event: Fields) -> str:
    """A client has another port each time."""
    return (f"server {event['peer']}" if event["role"] == "client"
            else f"client {address.bare(event['peer'])}")


def check(scope: Scope) -> Iterator[Finding]:
    if not loaded_module().keeps_record:
        return
    now = time.time()
    groups: dict[tuple[str, str, str], list[Fields]] = {}
    last_connect = {}
    for event in record.events():
        if event["event"] == "connected":
            last_connect[_other_end(event)] = event["seq"]
        elif (event["event"] in _KINDS and not event["expected"] and event["cause"] not in _HARMLESS
              and now - float(event["time"]) < RECENT_SECONDS and scope.covers(event)):
            groups.setdefault((event["event"], _other_end(event), event["cause"]), []).append(event)

    causes = record.causes()
    latest_first = sorted(groups.items(), key=lambda group: -int(group[1][-1]["seq"]))
    for (kind, other, cause), events in latest_first[:MOST_SHOWN]:
        noun, preposition = _KINDS[kind]
        last = events[-1]
        if kind == "rpc_failed":
            advice = "'nfsrdma events' has the XIDs."
        elif last_connect.get(other, 0) > last["seq"]:
            advice = ("It has connected since." if last["role"] == "client" else
                      "That host has connected since, for a mount or for a test by its doctor.")
        elif last["role"] == "client":
            advice = f"It has not connected since. 'nfsrdma doctor {last['peer']}' tries it now."
        else:
            advice = "It has not connected since."
        age = duration(max(0, int((now - float(last["time"])) * 1000)))
        count, when = counted(len(events), noun), "last"
        # The module has an event for each lost connection, but not for each repeat of the others.
        if kind != "disconnected":
            count, when = f"at least {count}", "last recorded"
            advice += " Repeats are not recorded, but 'nfsrdma status' counts them."
        yield warning(f"{count} {preposition} {other}, {when} {age} ago: "
                      f"{causes.get(cause, cause)}", advice)
    if rest := sum(len(events) for _, events in latest_first[MOST_SHOWN:]):
        yield warning(f"at least {counted(rest, 'more failure')} in the last "
                      f"{RECENT_SECONDS // 60} min", "'nfsrdma events' lists them.")
