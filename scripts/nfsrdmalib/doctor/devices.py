# SPDX-License-Identifier: GPL-2.0-only
"""The RDMA devices of this host."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..system import ask_iproute2, read
from .finding import Finding, fault, ok, warning

_NET = Path("/sys/class/net")
_ARPHRD_INFINIBAND = "32"
_NODE_RNIC = "4:"


class Port(NamedTuple):
    name: str
    state: str
    # Those whose addresses it serves, VLANs and bonds included.
    interfaces: frozenset[str]
    is_roce: bool


def _serves(device: Path, port: Path, interface: Path) -> bool:
    if read(interface / "type") == _ARPHRD_INFINIBAND:
        # An IPoIB address ends with its port's GID.
        gid = read(port / "gids/0").replace(":", "")
        return bool(gid) and read(interface / "address").replace(":", "").endswith(gid[16:])
    return (read(port / "link_layer") == "Ethernet" and (interface / "device").exists()
            and (interface / "device").resolve() == (device / "device").resolve()
            and read(interface / "dev_port") == str(int(port.name) - 1))


def _interfaces(device: Path, port: Path) -> frozenset[str]:
    names = {read(path) for path in (device / "parent", *port.glob("gid_attrs/ndevs/*"))} - {""}
    names |= {path.name for path in _NET.glob("*") if _serves(device, port, path)}
    # RoCE has a GID for each VLAN, and iWARP has none.
    if read(device / "node_type").startswith(_NODE_RNIC):
        names |= {upper.resolve().name for name in names for upper in (_NET / name).glob("upper_*")}
    return frozenset(names)


def ports() -> list[Port]:
    return [Port(f"{device.name}/{port.name}", read(port / "state").partition(": ")[2],
                 _interfaces(device, port),
                 read(port / "link_layer") == "Ethernet"
                 and not read(device / "node_type").startswith(_NODE_RNIC))
            for device in sorted(Path("/sys/class/infiniband").glob("*"))
            for port in sorted(device.glob("ports/*"))]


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
                        "Soft-RoCE gets into this state when its link goes down. Make the device "
                        f"again: 'rdma link delete {device}', then 'rdma link add {device} type "
                        "rxe netdev INTERFACE'. Mounts and listeners recover by themselves.")
        elif device:
            yield ok(f"the management queue of {device} works")
