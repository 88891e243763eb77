# SPDX-License-Identifier: GPL-2.0-only
"""This host's nfsd: its threads, its ports, and who is connected to them."""

import re

from .. import record
from ..module import loaded_module
from ..system import ask_iproute2, read
from . import nfsd_files
from .devices import ports as rdma_ports

TCP_ESTABLISHED = "01"


def threads() -> int:
    """Only root can read this network namespace's number. The other is that of the whole host."""
    if not nfsd_files.are_locked() and (count := nfsd_files.text_of("threads")).isdecimal():
        return int(count)
    match = re.search(r"^th (\d+)", read("/proc/net/rpc/nfsd"), re.MULTILINE)
    return int(match[1]) if match else 0


def ports(protocol: str) -> set[int]:
    listed = nfsd_files.text_of("portlist")
    return set(map(int, re.findall(rf"^{protocol} (\d+)", listed, re.MULTILINE)))


def rdma_peers() -> list[str]:
    """A host's address for each connection."""
    if loaded_module().keeps_record:
        peers = [line["peer"] for line in record.connections() if line["role"] == "server"]
    elif (listening := ports("rdma")) and rdma_ports():
        peers = [one["dst-addr"] for one in ask_iproute2("rdma", "resource", "show", "cm_id")
                 if one.get("state") == "CONNECT"
                 and record.split_address(one.get("src-addr", ""))[1] in listening]
    else:
        peers = []
    return [record.split_address(peer)[0] for peer in peers]


def tcp_connections() -> int:
    listening = ports("tcp")
    sockets = (line.split() for name in ("tcp", "tcp6")
               for line in read(f"/proc/net/{name}").splitlines()[1:])
    return sum(state == TCP_ESTABLISHED and int(local.rpartition(":")[2], 16) in listening
               for _, local, _, state, *_ in sockets)
