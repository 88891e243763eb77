# SPDX-License-Identifier: GPL-2.0-only
"""What the module says of itself, in /proc/net/rpcrdma."""

import sys
from typing import Any

from .module import RECORD, loaded_module
from .system import Unavailable, read

# A device may be named "7".
_ALWAYS_TEXT = ("device",)

# The key=value pairs of one line. Whole numbers are ints.
Fields = dict[str, Any]


def _lines(name: str) -> list[str]:
    try:
        return (RECORD / name).read_text(encoding="utf-8", errors="backslashreplace").splitlines()
    except OSError as error:
        module = loaded_module()
        reason = error.strerror if module.keeps_record else module
        raise Unavailable(f"there is no record of {name}: {reason}") from error


def _parse(line: str) -> Fields:
    pairs = (word.partition("=") for word in line.split())
    # Thousands of lines would each have their own copy of the keys.
    return {sys.intern(key): int(value) if value.removeprefix("-").isdecimal()
            and key not in _ALWAYS_TEXT else value for key, _, value in pairs}


def connections() -> list[Fields]:
    """Listeners too."""
    return [_parse(line) for line in _lines("connections")]


def peers() -> list[Fields]:
    """A line for each peer, and for each role one with the peer "all"."""
    return [_parse(line) for line in _lines("peers")]


def settings() -> list[Fields]:
    """The name, value, min and max of each sysctl that has a range."""
    return [_parse(line) for line in _lines("settings")]


def budget() -> list[Fields]:
    """A line for each share. An older module, still loaded after an upgrade, has none."""
    return [_parse(line) for line in read(RECORD / "budget").splitlines()]


def paths() -> list[Fields]:
    """The limits, and then a line for each path. An older module has none."""
    return [_parse(line) for line in read(RECORD / "paths").splitlines()]


def events() -> list[Fields]:
    return [_parse(line) for line in _lines("events")]


def causes() -> dict[str, str]:
    return {name: text for name, _, text in (line.partition(" ") for line in _lines("causes"))}


def is_established(connection: Fields) -> bool:
    return bool(connection["state"] == "established")


def is_down(connection: Fields) -> bool:
    """A connection that nothing needs is merely idle."""
    if connection["role"] == "listener":
        return bool(connection["state"] != "listening")
    return bool(not is_established(connection) and connection["outage_ms"] > 0
                and connection["rpcs_waiting"] > 0)


def without_listeners(lines: list[Fields]) -> list[Fields]:
    return [line for line in lines if line["role"] != "listener"]


def named_peer(connection: Fields) -> str:
    """For a client, the address that was mounted, whichever path it is on."""
    return str(connection.get("server", connection["peer"]))


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port) if port.isdecimal() else 0
