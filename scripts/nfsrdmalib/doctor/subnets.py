# SPDX-License-Identifier: GPL-2.0-only
"""What ports in one IPv4 subnet need, so that each gets the packets for its own address."""

from collections.abc import Iterator
from ipaddress import IPv4Interface
from typing import NamedTuple, Optional

from ..paths import table
from ..system import Unavailable, ask_iproute2, read_number
from . import nfsd
from .devices import ports
from .finding import Finding, fault, ok, warning

FOR_GOOD = "For good, put the setting in /etc/sysctl.d. Or give each port a subnet of its own."
_STRICT = 1


class Address(NamedTuple):
    interface: str
    own: IPv4Interface


def _setting(interface: str, name: str) -> int:
    """The kernel obeys the larger of the two."""
    values = [read_number(f"/proc/sys/net/ipv4/conf/{scope}/{name}")
              for scope in ("all", interface)]
    if None in values:
        raise Unavailable(f"{name} of {interface} cannot be read")
    return max(value or 0 for value in values)


def _sysctl(interface: str, name: str, value: int) -> str:
    # sysctl takes the dot in a VLAN's name for a separator.
    return f"'sysctl -w net.ipv4.conf.{interface.replace('.', '/')}.{name}={value}'"


def _leaves_by_own_port(address: Address, peer: str) -> bool:
    try:
        route = ask_iproute2("ip", "route", "get", peer, "from", str(address.own.ip))[0]
    except Unavailable as reason:
        if "RTNETLINK answers" not in str(reason):
            raise
        return False
    return route.get("dev") == address.interface


def _lacks(address: Address, peer: Optional[str]) -> Iterator[tuple[str, str]]:
    """Each is a message and its advice."""
    name, own = address
    routed = peer is None or _leaves_by_own_port(address, peer)
    ignore = _setting(name, "arp_ignore")
    # arp_filter does the same job, but only with a rule for each source.
    if ignore not in (1, 2) and not (routed and _setting(name, "arp_filter")):
        yield (f"arp_ignore is {ignore}, so it does not answer ARP for just its own address",
               f"Run {_sysctl(name, 'arp_ignore', 1)}, and keep that of 'all' below 3. {FOR_GOOD}")
    if (announce := _setting(name, "arp_announce")) != 2:
        yield (f"arp_announce is {announce}, so its ARP requests can name another port's address",
               f"Run {_sysctl(name, 'arp_announce', 2)}. {FOR_GOOD}")
    if not routed and _setting(name, "rp_filter") == _STRICT:
        yield (f"rp_filter is strict and no rule routes from {own.ip} through it, so it drops "
               "what it receives",
               f"With a free table N, run 'ip route add {own.network} dev {name} table N' and "
               f"'ip rule add from {own.ip} table N'. Or run {_sysctl(name, 'rp_filter', 2)}. "
               f"{FOR_GOOD}")


def check() -> Iterator[Finding]:
    """A server has no table, and cannot know which ports its clients use. So it only warns."""
    pairs = [table.pair_of(line) for line in table.lines()]
    capable = {name for port in ports() for name in port.interfaces}
    if not pairs and not (len(capable) > 1 and nfsd.threads()):
        return
    addresses = [Address(link["ifname"], IPv4Interface((entry["local"], entry["prefixlen"])))
                 for link in ask_iproute2("ip", "address", "show")
                 for entry in link.get("addr_info", []) if entry.get("family") == "inet"]
    ours = {address.own.ip for address in addresses}
    for address in addresses:
        name, own = address
        remotes = [pair.remote for pair in pairs if pair.local == str(own.ip)]
        # Any port can take the ARP replies of a path, also one without RDMA.
        others = sorted({other.interface for other in addresses if other.interface != name
                         and other.own.network.overlaps(own.network)
                         and (remotes or other.interface in capable)})
        if not others or name not in capable:
            continue
        neighbour = next((str(host) for host in own.network.hosts() if host not in ours), None)
        lacks = list(_lacks(address, remotes[0] if remotes else neighbour))
        shares = f"{name} shares {own.network} with {', '.join(others)}"
        for message, advice in lacks:
            yield (fault if remotes else warning)(f"{shares}, but {message}", advice)
        for other in others if remotes else []:
            if other not in capable and _setting(other, "arp_ignore") not in (1, 2):
                yield fault(f"{shares}, and {other} answers ARP for {own.ip} too",
                            f"Run {_sysctl(other, 'arp_ignore', 1)}. {FOR_GOOD}")
        if pairs and not lacks:
            yield ok(f"{shares}, and has the ARP and routing settings for that")
