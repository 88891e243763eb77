# SPDX-License-Identifier: GPL-2.0-only
"""What the module says of itself, in /sys/module and /proc/net/rpcrdma."""

from pathlib import Path
from typing import Any, NamedTuple, Optional

from .system import Unavailable, read

MODULE = Path("/sys/module/rpcrdma")
RECORD = Path("/proc/net/rpcrdma")
# A device may be named "7".
_ALWAYS_TEXT = ("device",)

# The key=value pairs of one line. Whole numbers are ints.
Fields = dict[str, Any]


class Module(NamedTuple):
    kind: str  # "out-of-tree", "in-tree" or "none"
    version: Optional[str]

    @property
    def keeps_record(self) -> bool:
        return self.kind == "out-of-tree"

    def __str__(self) -> str:
        if self.kind == "none":
            return "no rpcrdma module is loaded"
        if self.kind == "in-tree":
            return "the kernel's own rpcrdma module is loaded"
        return f"rpcrdma {self.version} (out of tree) is loaded"


def loaded_module() -> Module:
    if RECORD.exists():
        return Module("out-of-tree", read(MODULE / "version"))
    return Module("in-tree" if Path("/proc/sys/sunrpc/svc_rdma").exists() else "none", None)


def _lines(name: str) -> list[str]:
    try:
        return (RECORD / name).read_text(encoding="utf-8", errors="backslashreplace").splitlines()
    except OSError as error:
        module = loaded_module()
        reason = error.strerror if module.keeps_record else module
        raise Unavailable(f"there is no record of {name}: {reason}") from error


def _parse(line: str) -> Fields:
    pairs = (word.partition("=") for word in line.split())
    return {key: int(value) if value.removeprefix("-").isdecimal() and key not in _ALWAYS_TEXT
            else value for key, _, value in pairs}


def connections() -> list[Fields]:
    """Listeners too."""
    return [_parse(line) for line in _lines("connections")]


def events() -> list[Fields]:
    return [_parse(line) for line in _lines("events")]


def causes() -> dict[str, str]:
    return {name: text for name, _, text in (line.partition(" ") for line in _lines("causes"))}


def is_down(connection: Fields) -> bool:
    """A connection that nothing needs is merely idle."""
    if connection["role"] == "listener":
        return bool(connection["state"] != "listening")
    return bool(connection["state"] != "established" and connection["outage_ms"] > 0
                and connection["rpcs_waiting"] > 0)


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port) if port.isdecimal() else 0
