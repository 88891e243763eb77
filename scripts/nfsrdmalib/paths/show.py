# SPDX-License-Identifier: GPL-2.0-only
"""nfsrdma paths show, and what status says of paths."""

import argparse

from .. import record
from ..output import Exit, duration, print_json, print_table
from ..record import Fields
from . import table

HEADING = ("SERVER", "PATH", "LOCAL", "REMOTE", "STATE", "FOR", "TRANSPORTS", "HOMES", "FAILURES",
           "HOLD")
TRANSPORT_HEADING = ("ID", "SERVER", "PATH", "HOME", "MOVES", "WAITS FOR")
WAITS = {
    "same_address": "it has modifying Calls of NFS 3 or 4.0 without a Reply, which could run "
                    "twice if they were sent from another local address",
    "hold": "it has modifying Calls of NFS 3 or 4.0 without a Reply, and moves to another local "
            "address when the hold has passed",
}


def explained_paths() -> list[Fields]:
    lines = table.lines()
    causes = record.causes() if lines else {}
    return [line | {"last_error_text": causes.get(line["last_error"], line["last_error"])}
            for line in lines]


def has_path(connection: Fields) -> bool:
    """One that waits may be on none."""
    return bool(connection.get("path") or connection.get("home") or waits(connection))


def waits(connection: Fields) -> bool:
    return bool(connection.get("waits_for", "none") != "none")


def explanations(connection: Fields, causes: dict[str, str]) -> Fields:
    moved_for, waits_for = connection["moved_for"], connection["waits_for"]
    return {"moved_for_text": causes.get(moved_for, moved_for) if moved_for != "none" else "",
            "waits_for_text": WAITS.get(waits_for, waits_for) if waits(connection) else ""}


def print_paths(paths: list[Fields]) -> None:
    print_table(HEADING, [
        [path["server"], path["path"], path["local"], path["remote"], path["state"],
         duration(path["state_ms"]), path["transports"], path["homes"], path["failures"],
         "never" if path["hold"] is None else f"{path['hold']} s"] for path in paths])
    for path in paths:
        if path["last_error"] != "none":
            print(f"Last error of path {path['path']} of {path['server']}: "
                  f"{path['last_error_text']}.")


def print_transports(connections: list[Fields]) -> None:
    """They have their explanations."""
    print_table(TRANSPORT_HEADING, [
        [line["id"], line["server"], line["path"] or "-", line["home"] or "-", line["moves"],
         line["waits_for"] if waits(line) else "-"] for line in connections])
    for line in connections:
        if line["moved_for_text"]:
            print(f"Last move of {line['id']}: {line['moved_for_text']}.")
        if line["waits_for_text"]:
            print(f"Transport {line['id']} waits: {line['waits_for_text']}.")


def run(args: argparse.Namespace) -> Exit:
    table.require()
    paths = explained_paths()
    if args.json:
        print_json({"limits": table.limits()._asdict(), "paths": paths})
    elif paths:
        print_paths(paths)
    else:
        print("No paths are in force, so each mount uses its own address only.")
    return Exit.TROUBLE if any(path["state"] == "down" for path in paths) else Exit.WELL
