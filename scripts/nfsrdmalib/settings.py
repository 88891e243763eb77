# SPDX-License-Identifier: GPL-2.0-only
"""nfsrdma settings."""

import argparse
import textwrap
from collections.abc import Iterator

from . import peers, record, tunables
from .output import Exit, counted, print_json
from .record import Fields
from .tunables import TUNABLES

KIB = 1024
# As type-of-service bytes these are CS1 and AF11 to AF13, which a site may well mean.
USUAL_LOW_CLASSES = (32, 40, 48, 56)
DSCP_VALUES = 64
NAMED_IDS = 8
WIDTH = 80


def _warnings(name: str, value: int) -> Iterator[str]:
    if name == tunables.TRAFFIC_CLASS:
        if 0 < value < DSCP_VALUES and value not in USUAL_LOW_CLASSES:
            yield (f"{value} looks like a DSCP, but this is the whole type-of-service byte, so "
                   f"packets get DSCP {value >> 2}; for DSCP {value}, write {value << 2}")
    elif name in tunables.INLINE_SIZES and value % KIB:
        yield (f"sizes are announced in whole KiB, so the peer is told {value - value % KIB}; "
               f"write that or {value - value % KIB + KIB}")
    elif name in tunables.WITHOUT_EFFECT and value != tunables.WITHOUT_EFFECT[name]:
        yield "it has been changed, but has no effect"


def _explained(setting: Fields, connections: list[Fields]) -> Fields:
    name, value = setting["name"], setting["value"]
    tunable = TUNABLES.get(name, tunables.UNKNOWN)
    return setting | {
        "meaning": tunable.meaning, "read": tunable.read, "warnings": list(_warnings(name, value)),
        "older": [{"id": line["id"], "role": line["role"], "peer": peers.host_of(line),
                   "value": older} for line in connections
                  if (older := tunable.older_value(line, value)) is not None]}


def _older_text(setting: Fields) -> str:
    older = setting["older"]
    values = " or ".join(str(value) for value in dict.fromkeys(line["value"] for line in older))
    named = ", ".join(f"{line['id']} ({line['peer']})" for line in older[:NAMED_IDS])
    more = f" and {len(older) - NAMED_IDS} more" if len(older) > NAMED_IDS else ""
    cure = ("Only unmounting all mounts of that server, and mounting again, changes that"
            if setting["read"] == tunables.AT_MOUNT
            else "'nfsrdma close --old-settings' renews them")
    return f"Still at {values}: {counted(len(older), 'connection')}, {named}{more}. {cure}."


def _print(setting: Fields) -> None:
    print("{name} = {value}  ({min} to {max})".format_map(setting))
    read = f" Read {setting['read']}." if setting["read"] else ""
    for text in (f"{setting['meaning']}.{read}",
                 *([_older_text(setting)] if setting["older"] else []),
                 *(f"Warning: {warning}." for warning in setting["warnings"])):
        print(textwrap.fill(text, WIDTH, initial_indent="    ", subsequent_indent="    ",
                            break_on_hyphens=False))


def run(args: argparse.Namespace) -> Exit:
    stated, connections = record.settings(), record.connections()
    settings = [_explained(setting, connections) for setting in stated]
    if args.json:
        print_json({"settings": settings})
    else:
        for setting in settings:
            if setting["name"] not in tunables.WITHOUT_EFFECT or setting["warnings"]:
                _print(setting)
    return Exit.WELL
