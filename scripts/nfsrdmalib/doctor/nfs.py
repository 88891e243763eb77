# SPDX-License-Identifier: GPL-2.0-only
"""This host's nfsd, its mounts, and their transports."""

import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from .. import record
from ..module import loaded_module
from ..mounts import RDMA_PORT, Mount, asked_for_rdma
from ..output import duration
from ..system import TIMEOUT_SECONDS, Unavailable, read
from . import nfsd, nfsd_files
from .finding import ENABLE_RDMA, Finding, fault, ok, skipped
from .nfsd_files import NFSD
from .target import Scope

RPC_CLIENTS = Path("/sys/kernel/debug/sunrpc/rpc_clnt")
XPRT_CONNECTED = 1 << 1
# A healthy reconnect takes less.
PATIENCE_SECONDS = 1


def check_nfsd() -> Iterator[Finding]:
    if nfsd_files.are_locked():
        yield fault(f"nfsd has held its lock for {TIMEOUT_SECONDS} s, as it does when it is "
                    "stopped or restarted while a thread is stuck",
                    "Look for an export that is frozen or without its storage: 'ps -o "
                    "state,wchan:30 -C nfsd' shows where the threads wait. Another restart would "
                    "hang too. One process of this doctor stays until the lock is free.")
        return
    if not nfsd.threads():
        return
    if ports := sorted(map(str, nfsd.ports("rdma"))):
        yield ok(f"nfsd listens for RDMA on port {', '.join(ports)}",
                 "" if str(RDMA_PORT) in ports else f"Clients must mount with port={ports[0]}.")
    elif nfsd_files.text_of("portlist"):
        yield fault("nfsd runs, but has no RDMA listener",
                    f"For now, run 'echo rdma {RDMA_PORT} >{NFSD}/portlist'. "
                    f"For good, {ENABLE_RDMA}.")
    else:
        yield skipped(f"{NFSD}/portlist cannot be read; run this as root")

    for line in record.connections() if loaded_module().keeps_record else []:
        if line["role"] == "listener" and record.is_down(line):
            yield fault(f"the listener on {line['local']} has lost its device",
                        "It comes back by itself once an RDMA device has that address.")


def check_mounts(mounts: list[Mount]) -> Iterator[Finding]:
    wanted = asked_for_rdma()
    for mount in mounts:
        if mount.over_rdma:
            yield ok(f"{mount.point} uses RDMA")
        elif mount.point in wanted or mount.options.get("port") == str(RDMA_PORT):
            first = [other.point for other in mounts if other is not mount and not other.over_rdma
                     and other.server[0] == mount.server[0]]
            yield fault(f"{mount.point} asked for RDMA, but shares a TCP connection"
                        + (f" with {', '.join(first)}" if first else ""),
                        "All NFSv4 mounts of one server use the connection of the first. Unmount "
                        f"them all, and mount them again with the option {mount.rdma_option}.")


def _down_by_record(scope: Scope) -> dict[str, Finding]:
    causes = record.causes()
    return {line["id"]: fault(f"RPCs wait for a connection to {line['peer']}, which has been "
                              f"down for {duration(line['outage_ms'])}: "
                              f"{causes.get(line['last_error'])}",
                              "The client keeps trying. 'nfsrdma events' has the history.")
            for line in record.connections()
            if line["role"] == "client" and record.is_down(line) and scope.covers(line)}


def _down_by_sunrpc(scope: Scope) -> dict[str, Finding]:
    """For the in-tree module. Only debugfs shows the tasks of a transport that is down."""
    if not os.access(RPC_CLIENTS, os.R_OK):
        raise Unavailable(f"{RPC_CLIENTS} cannot be read; run this as root, with debugfs mounted")
    found = {}
    for transport in RPC_CLIENTS.glob("*/xprt*"):
        info = dict(re.findall(r"^(\w+): +(.*)", read(transport / "info"), re.MULTILINE))
        if (info.get("netid", "").startswith("rdma") and read(transport.parent / "tasks")
                and not int(info["state"], 16) & XPRT_CONNECTED and scope.includes(info["addr"])):
            found[transport.resolve().name] = fault(
                f"RPCs wait for a connection to {info['addr']}",
                "The checks of the route and the listener may say why.")
    return found


def check_reconnects(scope: Scope) -> Iterator[Finding]:
    module = loaded_module()
    look = _down_by_record if module.keeps_record else _down_by_sunrpc
    if module.kind != "none" and (before := look(scope)):
        time.sleep(PATIENCE_SECONDS)
        yield from (finding for name, finding in look(scope).items() if name in before)
