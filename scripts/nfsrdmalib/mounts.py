# SPDX-License-Identifier: GPL-2.0-only
"""NFS mounts, and the transports that they use."""

import re
from pathlib import Path
from typing import NamedTuple

from .record import Fields, named_peer, split_address

NFS_PORT = 2049
RDMA_PORT = 20049


class Mount(NamedTuple):
    point: str
    export: str
    options: dict[str, str]
    # By their numbers in /sys/kernel/sunrpc. Linux 6.1 does not tell.
    transports: frozenset[int]

    @property
    def over_rdma(self) -> bool:
        return self.options.get("proto", "").startswith("rdma")

    @property
    def rdma_option(self) -> str:
        """The option rdma means IPv4."""
        return "proto=rdma6" if ":" in self.server[0] else "rdma"

    @property
    def version(self) -> int:
        return 4 if self.options.get("vers", "").startswith("4") else 3

    @property
    def server(self) -> tuple[str, int]:
        """The port is 0 if rpcbind gave it. NFSv4 does not show its default."""
        default = NFS_PORT if self.version == 4 else 0
        return self.options.get("addr", ""), int(self.options.get("port", default))


def _unescape(field: bytes, errors: str = "backslashreplace") -> str:
    """A name is any bytes. Those that are not UTF-8 come out as \\xNN."""
    raw = re.sub(rb"\\([0-3][0-7]{2})", lambda match: bytes([int(match[1], 8)]), field)
    return raw.decode("utf-8", errors=errors)


def _options(field: bytes) -> dict[str, str]:
    return {key: value for key, _, value in
            (_unescape(option).partition("=") for option in field.split(b","))}


def _transports(device: str) -> frozenset[int]:
    try:
        return frozenset(int(path.name.split("-")[1]) for path in
                         Path("/sys/fs/nfs", device, "nfs_client/switch").glob("xprt-*-*"))
    except OSError:
        return frozenset()


def nfs_mounts() -> list[Mount]:
    mounts = []
    for line in Path("/proc/self/mountinfo").read_bytes().split(b"\n"):
        before, _, after = (part.split(b" ") for part in line.partition(b" - "))
        if after[0] in (b"nfs", b"nfs4"):
            # An export's name goes back to the server, so it keeps its bytes.
            export = "/" + _unescape(after[1], "surrogateescape").partition(":/")[2]
            mounts.append(Mount(_unescape(before[4]), export, _options(after[2]),
                                _transports(before[2].decode())))
    return mounts


class MountPoints:
    """Finds those of a connection in a time that does not grow with the number of mounts."""

    def __init__(self, mounts: list[Mount]) -> None:
        self._by_transport: dict[int, set[str]] = {}
        self._by_server: dict[tuple[str, int], set[str]] = {}
        for mount in filter(lambda mount: mount.over_rdma, mounts):
            for number in mount.transports:
                self._by_transport.setdefault(number, set()).add(mount.point)
            if not mount.transports:
                host, port = mount.server
                self._by_server.setdefault((host.partition("%")[0], port), set()).add(mount.point)

    def of(self, connection: Fields) -> list[str]:
        if connection["role"] != "client":
            return []
        host, port = split_address(named_peer(connection))
        return sorted({*self._by_transport.get(connection["xprt"], ()),
                       *self._by_server.get((host, port), ()), *self._by_server.get((host, 0), ())})


def asked_for_rdma() -> set[str]:
    """Mount points. The kernel forgets the request if it shares a connection; libmount does not."""
    try:
        lines = Path("/run/mount/utab").read_bytes().split(b"\n")
    except OSError:
        return set()
    entries = [dict(word.partition(b"=")[::2] for word in line.split(b" ")) for line in lines]
    return {_unescape(entry.get(b"TARGET", b"")) for entry in entries
            if {b"rdma", b"proto=rdma", b"proto=rdma6"} & set(entry.get(b"ATTRS", b"").split(b","))}
