# SPDX-License-Identifier: GPL-2.0-only
"""The way from this host to one server."""

from collections.abc import Iterator
from typing import Optional

from ..ports import Port
from ..system import Unavailable, ask_iproute2, read
from . import probes
from .devices import ports
from .finding import Finding, fault, ok, skipped

# The kernel chooses the largest of these that leaves its allowance for headers.
ROCE_MTUS = (256, 512, 1024, 2048, 4096)
ROCE_ALLOWANCE = 96
# Of a RoCE packet after its IP header: UDP, the transport's two headers, and the checksum.
ROCE_HEADERS = 40


def _interface_to(server: str) -> str:
    address, _, scope = server.partition("%")
    if scope.isdecimal():
        scope = next((link["ifname"] for link in ask_iproute2("ip", "address", "show")
                      if link["ifindex"] == int(scope)), scope)
    route = ask_iproute2("ip", "route", "get", address, *(("oif", scope) if scope else ()))[0]
    if route.get("type") == "local":
        for link in ask_iproute2("ip", "address", "show"):
            if any(entry.get("local") == address for entry in link.get("addr_info", [])):
                return str(link["ifname"])
    return str(route.get("dev"))


def port_to(server: str) -> tuple[str, Port]:
    interface = _interface_to(server)
    for port in ports():
        if interface in port.interfaces and port.state == "ACTIVE":
            return interface, port
    raise Unavailable(f"no RDMA device reaches {server}")


def check_route(server: str) -> Iterator[Finding]:
    try:
        interface = _interface_to(server)
    except Unavailable as reason:
        if "RTNETLINK answers" not in str(reason):
            raise
        yield fault(f"there is no route to {server}", "Check 'ip address' and 'ip route'.")
        return

    serving = [port for port in ports() if interface in port.interfaces]
    others = sorted({name for port in ports() for name in port.interfaces})
    if any(port.state == "ACTIVE" for port in serving):
        yield ok(f"{server} is reached through {interface} and {port_to(server)[1].name}")
    elif serving:
        yield fault(f"the route to {server} uses {serving[0].name}, which is not active",
                    "Bring that port up.")
    else:
        yield fault(f"the route to {server} uses {interface}, which has no RDMA device",
                    (f"Mount the server's address on the network of {', '.join(others)}, "
                     "or change the route. " if others else "")
                    + f"For soft-RoCE: 'rdma link add rxe0 type rxe netdev {interface}'.")


def check_mtu(server: str) -> Iterator[Finding]:
    yield from check_mtu_through(*port_to(server), server)


def check_mtu_through(interface: str, port: Port, server: str,
                      local: Optional[str] = None) -> Iterator[Finding]:
    """RoCE neither fragments nor discovers the path's MTU: a packet that is too large is lost."""
    if not port.is_roce:
        return
    mtu = int(read(f"/sys/class/net/{interface}/mtu") or 0)
    payload = max((size for size in ROCE_MTUS if size + ROCE_ALLOWANCE <= mtu), default=256)
    source, origin = ((local, interface), f" from {local}") if local else (None, "")
    if not probes.echo_passes_whole(server, 64, source):
        yield skipped(f"{server} does not answer a ping{origin}, so the MTU is not checked",
                      "Check that the server is up. A firewall may be dropping ICMP.")
    elif probes.echo_passes_whole(server, payload + ROCE_HEADERS, source):
        yield ok(f"RoCE packets with {payload} bytes pass{origin} to {server} and back")
    else:
        yield fault(f"{interface} has MTU {mtu}, but RoCE packets with {payload} bytes do not pass"
                    f"{origin} to {server} and back",
                    "Small RPCs will work and large ones hang. Give both hosts and every switch "
                    f"between them the same MTU, as in 'ip link set {interface} mtu 1500'.")
