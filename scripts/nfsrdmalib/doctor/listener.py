# SPDX-License-Identifier: GPL-2.0-only
"""Whether a server takes connections, and on which port."""

import contextlib
import errno
import os
from collections.abc import Iterator

from .. import record
from ..mounts import NFS_PORT, RDMA_PORT, Mount
from ..paths import address
from ..system import Unavailable
from . import path, probes
from .finding import ENABLE_RDMA, Finding, fault, ok
from .target import Target

MOST_OTHER_PORTS = 4


def _likely_ports(server: str, mounts: list[Mount]) -> list[int]:
    """The usual two, and those that have worked from here. nfsd does not tell rpcbind of RDMA."""
    known = [mount.server for mount in mounts if mount.over_rdma]
    with contextlib.suppress(Unavailable):
        known += [record.split_address(event["peer"]) for event in reversed(record.events())
                  if event["event"] == "connected" and event["role"] == "client"]
    used = [port for host, port in known if port and address.bare(host) == address.bare(server)]
    return list(dict.fromkeys([RDMA_PORT, NFS_PORT, *used]))


def _refusal(server: str, port: int, mounts: list[Mount]) -> Finding:
    message = f"{server} refuses RDMA connections on port {port}"
    others = [other for other in _likely_ports(server, mounts) if other != port]
    for other in others[:MOST_OTHER_PORTS]:
        if probes.rdma_connect(server, other) == 0:
            return fault(f"{message}, but RDMA is on port {other}",
                         f"Mount with port={other}. The server needs no change.")
    return fault(message, "Run 'nfsrdma doctor' on the server: it may listen on another port, or "
                 f"have no room in its memory budget. If it has no listener, {ENABLE_RDMA}.")


def check(target: Target, mounts: list[Mount]) -> Iterator[Finding]:
    server, port = target.address, target.port
    path.port_to(server)
    if port == 0:
        raise Unavailable(f"rpcbind chose the port on {server}; give it with -p")
    error = probes.rdma_connect(server, port)
    if error == 0:
        yield ok(f"{server} accepts RDMA connections on port {port}")
    elif error == errno.ECONNREFUSED:
        yield _refusal(server, port, mounts)
    else:
        yield fault(f"{server} does not answer an RDMA connect request ({os.strerror(error)})",
                    "Run 'nfsrdma doctor' on the server, which may lack an RDMA device or a free "
                    "nfsd thread. Check that it is up, and that no firewall drops UDP port 4791.")
