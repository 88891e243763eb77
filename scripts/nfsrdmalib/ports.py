# SPDX-License-Identifier: GPL-2.0-only
"""The RDMA ports of this host, and the interfaces that they serve."""

from pathlib import Path
from typing import NamedTuple

from .system import read

_NET = Path("/sys/class/net")
_ARPHRD_INFINIBAND = "32"
_NODE_RNIC = "4:"


class Port(NamedTuple):
    name: str
    state: str
    # Those whose addresses it serves, VLANs and bonds included.
    interfaces: frozenset[str]
    is_roce: bool
    is_iwarp: bool


def _is_iwarp(device: Path) -> bool:
    return read(device / "node_type").startswith(_NODE_RNIC)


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
    if _is_iwarp(device):
        names |= {upper.resolve().name for name in names for upper in (_NET / name).glob("upper_*")}
    return frozenset(names)


def ports() -> list[Port]:
    return [Port(f"{device.name}/{port.name}", read(port / "state").partition(": ")[2],
                 _interfaces(device, port),
                 read(port / "link_layer") == "Ethernet" and not _is_iwarp(device),
                 _is_iwarp(device))
            for device in sorted(Path("/sys/class/infiniband").glob("*"))
            for port in sorted(device.glob("ports/*"))]
