# SPDX-License-Identifier: GPL-2.0-only
"""The servers to examine, from whatever an admin has pasted."""

import argparse
import os
import re
import socket
from collections.abc import Iterator
from typing import NamedTuple, Optional

from ..arguments import bounded
from ..mounts import RDMA_PORT, Mount
from ..paths import address
from ..record import Fields, named_peer
from .finding import Finding, fault, ok, skipped, warning

parse_port = bounded(int, 1, 65535)


class Request(NamedTuple):
    """Either a host or a directory."""
    host: str = ""
    port: Optional[int] = None
    export: str = ""
    directory: str = ""


class Target(NamedTuple):
    address: str
    port: int
    export: str = ""


def parse(text: str) -> Request:
    if re.match(r"/|\.\.?(/|$)", text):
        # By its name alone: a look at a mount that hangs would hang too.
        return Request(directory="/" + os.path.abspath(text).lstrip("/"))
    server, separator, export = text.partition(":/")
    # Two colons without brackets are an IPv6 address.
    match = re.fullmatch(r"(?:\[([^][/]+)\]|([^][:/]+))(?::([^:]*))?|([^][/]*:[^][/]*:[^][/]*)",
                         server)
    if not match or (separator and export.startswith("/") and server == "nfs"):
        raise argparse.ArgumentTypeError(
            f"'{text}' is none of SERVER, SERVER:PORT, SERVER:/EXPORT and /MOUNT/POINT")
    return Request(match[1] or match[2] or match[4],
                   int(parse_port(match[3])) if match[3] else None,
                   "/" + export if separator else "")


def _addresses(name: str) -> list[str]:
    try:
        found = [info[4] for info in socket.getaddrinfo(name, None)]
    except (OSError, UnicodeError):
        return []
    # The interface of a link-local address comes apart from it.
    return sorted({f"{one[0]}%{one[-1]}" if len(one) == 4 and one[-1] else one[0] for one in found})


class Scope:
    """The targets, and what is wrong with the request for them."""

    def __init__(self, request: Optional[Request], port: Optional[int],
                 mounts: list[Mount]) -> None:
        self.is_whole_host = request is None
        self.targets: list[Target] = []
        self._port = port
        self._mounts = mounts
        if request is None:
            self.findings = list(self._take_all_mounts())
        elif request.directory:
            self.findings = list(self._take_mount(request.directory))
        else:
            self.findings = list(self._take_host(request))

    def includes(self, server: str) -> bool:
        return self.is_whole_host or any(address.bare(server) == address.bare(target.address)
                                         for target in self.targets)

    def covers(self, line: Fields) -> bool:
        """A connection or an event. The server that was named may be this host."""
        return self.includes(named_peer(line)) or (line["role"] == "server"
                                                   and self.includes(line.get("local", "")))

    def _of_mount(self, mount: Mount) -> Target:
        host, port = mount.server
        return Target(host, self._port or (port if mount.over_rdma else RDMA_PORT))

    def _take_all_mounts(self) -> Iterator[tuple[str, Finding]]:
        self.targets = sorted({self._of_mount(mount) for mount in self._mounts if mount.over_rdma})
        if self._port and not self.targets:
            yield "listener", skipped(f"nothing is mounted over RDMA, so port {self._port} is not "
                                      "tried; name a server")

    def _take_mount(self, directory: str) -> Iterator[tuple[str, Finding]]:
        above = [mount for mount in self._mounts
                 if f"{directory}/".startswith(f"{mount.point.rstrip('/')}/")]
        if not above:
            yield "mount", fault(f"{directory} is not on an NFS mount",
                                 "Name its server instead. Symbolic links are not followed, and "
                                 "'findmnt -t nfs,nfs4' lists the mount points.")
            return
        # Of two on one point, the later hides the earlier.
        mount = max(reversed(above), key=lambda one: len(one.point))
        self.targets = [self._of_mount(mount)]
        if not mount.over_rdma:
            yield "mount", warning(f"{mount.point} does not use RDMA",
                                   "The checks of its server show whether it could, with the "
                                   f"option {mount.rdma_option}.")

    def _take_host(self, request: Request) -> Iterator[tuple[str, Finding]]:
        found = _addresses(request.host)
        if not found:
            yield "route", fault(f"the name '{request.host}' has no address",
                                 "Check the interface after the %." if "%" in request.host
                                 else "Check its spelling, DNS and /etc/hosts.")
        mounted = {address.bare(mount.server[0]): mount.server[1]
                   for mount in self._mounts if mount.over_rdma}
        for one in found:
            if re.fullmatch(r"fe[89ab].:[^%]*", one):
                yield "route", fault(f"{one} is link-local, and lacks its interface",
                                     f"Name it as in [{one}%eth0].")
            else:
                port = request.port or self._port or mounted.get(address.bare(one)) or RDMA_PORT
                self.targets.append(Target(one, port, request.export))
        if found and all(map(address.is_ipv6, found)):
            lack = f"{request.host} has no IPv4 address"
            if any(address.bare(one) in mounted for one in found):
                yield "address", ok(f"{lack}, and is mounted with proto=rdma6",
                                    "Each further mount needs that too, and not the option rdma.")
            else:
                yield "address", warning(f"{lack}, which the option rdma needs",
                                         "Mount it with proto=rdma6.")
