# SPDX-License-Identifier: GPL-2.0-only
"""The RDMA devices of this host."""

import functools
from collections.abc import Iterator

from ..ports import ports as read_ports
from ..system import ask_iproute2
from .finding import Finding, fault, ok, warning

# Many checks ask, and a port can have a thousand GIDs to read.
ports = functools.cache(read_ports)


def check_ports() -> Iterator[Finding]:
    found = ports()
    if not found:
        yield fault("this host has no RDMA device",
                    "Load the adapter's driver. Without an adapter, use soft-RoCE: "
                    "'rdma link add rxe0 type rxe netdev INTERFACE'.")
    # A spare port is no fault.
    complain = warning if any(port.state == "ACTIVE" for port in found) else fault
    for port in found:
        where = f" on {', '.join(sorted(port.interfaces))}" if port.interfaces else ""
        if port.state == "ACTIVE":
            yield ok(f"{port.name} is active{where}")
        elif port.state == "INIT":
            yield complain(f"{port.name} has a link but is not configured",
                           "Start a subnet manager, such as opensm, on this fabric.")
        else:
            yield complain(f"{port.name} is {port.state.lower()}{where}",
                           "Check the cable and the switch, and run 'ip link set INTERFACE up'.")


def check_management_queues() -> Iterator[Finding]:
    """The connection manager talks through this queue pair, so nothing connects without it."""
    if not ports():
        return
    for pair in ask_iproute2("rdma", "resource", "show", "qp", "type", "GSI"):
        device = pair.get("ifname")
        if pair.get("state") in ("ERR", "SQE"):
            yield fault(f"the management queue of {device} is dead, so nothing can connect",
                        "Soft-RoCE gets into this state when its link goes down, or an address "
                        "that it uses is removed. Make the device again: 'rdma link delete "
                        f"{device}', then 'rdma link add {device} type rxe netdev INTERFACE'. "
                        "Mounts and listeners recover by themselves.")
        elif device:
            yield ok(f"the management queue of {device} works")
