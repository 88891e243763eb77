# SPDX-License-Identifier: GPL-2.0-only
"""This host's nfsd, its mounts, and their transports."""

import re
import time
from collections.abc import Iterator
from pathlib import Path

from .. import record
from ..mounts import RDMA_PORT, Mount, rdma_in_fstab
from ..output import duration
from ..system import read
from .finding import Finding, fault, ok, skipped

NFSD = Path("/proc/fs/nfsd")
# A healthy reconnect takes less.
PATIENCE_SECONDS = 1


def check_nfsd() -> Iterator[Finding]:
    if read("/proc/net/rpc/nfsd") == "" or re.search(r"^th 0 ", read("/proc/net/rpc/nfsd"), re.M):
        return
    listeners = read(NFSD / "portlist")
    ports = sorted(set(re.findall(r"^rdma (\d+)", listeners, re.MULTILINE)))
    if ports:
        yield ok(f"nfsd listens for RDMA on port {', '.join(ports)}")
    elif listeners:
        yield fault("nfsd runs, but has no RDMA listener",
                    "Set rdma=y in the section [nfsd] of /etc/nfs.conf and restart nfs-server. "
                    f"Until then: 'echo rdma {RDMA_PORT} >{NFSD}/portlist'.")
    else:
        yield skipped(f"{NFSD}/portlist cannot be read; run this as root")

    for line in record.connections() if record.loaded_module().keeps_record else []:
        if line["role"] == "listener" and record.is_down(line):
            yield fault(f"the listener on {line['local']} has lost its device",
                        "It comes back by itself once an RDMA device has that address.")


def check_mounts(mounts: list[Mount]) -> Iterator[Finding]:
    wanted = rdma_in_fstab()
    for mount in mounts:
        if mount.over_rdma:
            yield ok(f"{mount.point} uses RDMA")
        elif mount.point in wanted or mount.options.get("port") == str(RDMA_PORT):
            first = [other.point for other in mounts if other is not mount and not other.over_rdma
                     and other.server[0] == mount.server[0]]
            yield fault(f"{mount.point} asked for RDMA, but shares a TCP connection"
                        + (f" with {', '.join(first)}" if first else ""),
                        "All NFSv4 mounts of one server use the connection of the first. Unmount "
                        "them all, and mount them again with the option rdma.")


def _waiting_transports() -> dict[int, str]:
    """sunrpc's own view, which either module has: the server of each by its number."""
    return {int(path.name.split("-")[1]): read(path / "dstaddr")
            for path in Path("/sys/kernel/sunrpc/xprt-switches").glob("*/xprt-*-rdma")
            if "CONNECTED" not in read(path / "xprt_state")
            and re.search(r"tasks_queuelen=[1-9]", read(path / "xprt_info"))}


def check_reconnects() -> Iterator[Finding]:
    if not (before := _waiting_transports()):
        return
    time.sleep(PATIENCE_SECONDS)
    lines = record.connections() if record.loaded_module().keeps_record else []
    known = {line.get("xprt"): line for line in lines}
    for number, server in sorted(_waiting_transports().items() & before.items()):
        message = f"RPCs wait for a connection to {server}"
        advice = "The checks of the route and the listener may say why."
        if (line := known.get(number)) and line["outage_ms"]:
            message += (f", which has been down for {duration(line['outage_ms'])}: "
                        f"{record.causes().get(line['last_error'])}")
            advice = "The client keeps trying. 'nfsrdma events' has the history."
        yield fault(message, advice)
