# SPDX-License-Identifier: GPL-2.0-only
"""The module's table of paths, /proc/net/rpcrdma/paths."""

import errno

from .. import record
from ..module import RECORD, loaded_module
from ..record import Fields
from ..system import Unavailable
from .address import as_shown
from .config import Limits, Pair, Server

FILE = RECORD / "paths"


class Rejected(Exception):
    """The table in force has stayed."""


def require() -> None:
    if FILE.exists():
        return
    module = loaded_module()
    if module.kind == "none":
        raise Unavailable(f"{module}; run 'modprobe rpcrdma'")
    raise Unavailable(f"{module}, which has no table of paths; 'nfsrdma doctor --module' says "
                      "how to switch")


def limits() -> Limits:
    stated: Fields = next(iter(record.paths()), {})
    return Limits(**{key: stated[key] for key in Limits._fields if key in stated})


def lines() -> list[Fields]:
    """One for each path. Empty without a table, whichever module is loaded."""
    return [line | {"hold": None if line["hold"] == "none" else line["hold"]}
            for line in record.paths() if "server" in line]


def pair_of(line: Fields) -> Pair:
    return Pair(line["local"], line["remote"])


def normalised(servers: list[Server]) -> dict[str, Server]:
    """For comparing a file with the table."""
    shown = (Server(as_shown(server.address), server.hold,
                    [Pair(*map(as_shown, pair)) for pair in server.pairs]) for server in servers)
    return {server.address: server for server in shown}


def in_force() -> list[Server]:
    servers: dict[str, Server] = {}
    for line in lines():
        server = servers.setdefault(line["server"], Server(line["server"], line["hold"]))
        server.pairs.append(pair_of(line))
    return list(servers.values())


def _words(server: Server) -> list[str]:
    return [f"server={server.address}", *([] if server.hold is None else [f"hold={server.hold}"]),
            *(f"path={local},{remote}" for local, remote in server.pairs)]


def replace(servers: list[Server]) -> None:
    text = "".join(" ".join(_words(server)) + "\n" for server in servers) + "end\n"
    if len(text) > (limit := limits().max_bytes):
        raise Rejected(f"the table takes {len(text)} bytes, and the module's limit is {limit}")
    try:
        # Unbuffered, since the module takes a table in one write.
        with FILE.open("wb", buffering=0) as file:
            file.write(text.encode())
    except PermissionError as error:
        raise Unavailable("only an admin of this network namespace (CAP_NET_ADMIN) can change "
                          "the paths; run this as root") from error
    except OSError as error:
        more = "; the kernel's log says why" if error.errno in (errno.EINVAL, errno.E2BIG) else ""
        raise Rejected(f"the module did not take the table ({error.strerror}){more}") from error
