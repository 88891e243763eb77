# SPDX-License-Identifier: GPL-2.0-only
"""nfsrdma events."""

import argparse
import time

from . import record
from .output import Exit, counted, duration, print_json
from .paths.address import ANY, bare
from .paths.config import Pair
from .record import Fields
from .system import Unavailable

POLL_SECONDS = 0.25
OPENINGS = {
    "connected": "Connected to {other}",
    "connect_failed": "Could not connect to {other}",
    "disconnected": "Lost the connection to {other}",
    "rpc_failed": "An RPC with {other} failed",
    "listening": "Listening on {other}",
    "listen_failed": "No longer listening on {other}",
    "listener_closed": "Stopped listening on {other}",
    "moved": "Moved from the path {old_path} to {path}",
    "move_withheld": "Did not move the connection to {other}",
    "path_down": "The path {path} is down",
    "path_up": "The path {path} is up",
}


def _request(operation: str, xid: str, length: object, key: str = "0x0") -> str:
    details = ([f"{length} bytes"] if str(length) != "0" else []) + [
        f"{name} {value}" for name, value in (("XID", xid), ("key", key)) if int(value, 16)]
    return f"{operation} ({', '.join(details)})" if details else operation


def _evidence(event: Fields) -> str:
    failed = _request(event["failed_op"], event["failed_xid"], event["failed_length"],
                      event.get("failed_key", "0x0"))
    before = [_request(*entry.split("/")) for entry in event.get("before", "").split(",") if entry]
    text = f"\n    Failed with status {event['failed_status']}: {failed}."
    if before:
        text += f"\n    Posted before it, latest first: {', '.join(before)}."
    return text


def _path(local: str, peer: str) -> Pair:
    return Pair(ANY if local == "none" else bare(local), bare(peer))


def _recovery(event: Fields) -> str:
    """A server cannot tell a mount from a doctor's test, and counts only the recorded attempts."""
    opening, bound = ((", the first connection from that host", "at least ")
                      if event["role"] == "server" else (" again,", ""))
    text = f"{opening} after {duration(event['outage_ms'])}"
    if event["failed_attempts"]:
        text += f" and {bound}{counted(event['failed_attempts'], 'failed attempt')}"
    return text


def sentence(event: Fields, causes: dict[str, str]) -> str:
    other = {"client": "server {peer}", "server": "client {peer}"}.get(event["role"], "{local}")
    if event["device"] != "none":
        other += " through {device}"
    opening = OPENINGS.get(event["event"], event["event"] + " with {other}")
    if event["event"] == "disconnected" and event["expected"]:
        opening = "Ended the connection to {other}"
    text = opening.format(
        other=other.format_map(event), path=_path(event["local"], event["peer"]),
        old_path=_path(event.get("from_local", "none"), event.get("from_peer", "none")))

    if "outage_ms" in event:
        text += _recovery(event)
    if "xid" in event:
        text += f" (XID {event['xid']})"
    if not event["expected"] or event["event"] in ("moved", "move_withheld", "path_down"):
        text += f": {causes.get(event['cause'], event['cause'])}"
    elif event.get("cause") == "peer_disconnected":
        text += " at its request"
    elif event.get("cause") == "closed_by_admin":
        text += " at an admin's request"
    return f"{text}.{_evidence(event) if 'failed_op' in event else ''}"


def _history() -> list[Fields]:
    causes = record.causes()
    return [{**event, "time": float(event["time"]), "text": sentence(event, causes)}
            for event in record.events()]


def _with_losses(events: list[Fields], previous: Fields) -> list[Fields]:
    """Each that follows a gap says so. An older module does not count its failures."""
    for event in events:
        if event["seq"] <= previous.get("seq", 0):
            previous = {}
        if lost := event["seq"] - previous.get("seq", 0) - 1:
            event["lost_events"] = lost
            if "failures" in event:
                event["lost_failures"] = (event["failures"] - previous.get("failures", 0)
                                          - (not event["expected"]))
        previous = event
    return events


def _loss(event: Fields) -> str:
    text = f"Lost from the history: {counted(event['lost_events'], 'event')}"
    if "lost_failures" not in event:
        return text
    failures = event["lost_failures"]
    return f"{text}, with {counted(failures, 'failure') if failures else 'no failure'}"


def _print(event: Fields) -> None:
    if "lost_events" in event:
        print(f"({_loss(event)}.)")
    stamp = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(event["time"]))
    print(f"{stamp} [{event['id']}] {event['text']}")


def _follow(history: list[Fields], as_json: bool) -> None:
    """Goes on over a reload of the module, after which the numbers start again."""
    seen: set[tuple[int, float]] = set()
    last: Fields = {}
    while True:
        new = [event for event in history if (event["seq"], event["time"]) not in seen]
        for last in _with_losses(new, last):
            if as_json:
                print_json(last)
            else:
                _print(last)
        seen = {(event["seq"], event["time"]) for event in history}
        time.sleep(POLL_SECONDS)
        try:
            history = _history()
        except Unavailable:
            history, last = [], {}


def run(args: argparse.Namespace) -> Exit:
    if args.follow:
        _follow(_history(), args.json)
    history = _with_losses(_history(), {})
    if args.json:
        print_json({"events": history})
    elif not history:
        print("Nothing has happened since the module was loaded.")
    else:
        for event in history:
            _print(event)
    return Exit.WELL
