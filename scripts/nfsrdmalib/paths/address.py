# SPDX-License-Identifier: GPL-2.0-only
"""Addresses, in the one spelling by which they are compared and given to the kernel."""

import contextlib
import re
import socket
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Any, Optional, Union

from ..system import ask_iproute2, read

ANY = "any"
_BROADCAST = IPv4Address("255.255.255.255")
_WITH_PORT = re.compile(r"(\[.*\]|\d+\.\d+\.\d+\.\d+):\d+")
_INTERFACE = re.compile(r"[A-Za-z0-9_.@+-]{1,15}")


def _number(text: str) -> Union[IPv4Address, IPv6Address]:
    try:
        # Some releases of ipaddress take leading zeros, which other programs read as octal.
        return ip_address(socket.inet_pton(socket.AF_INET6 if ":" in text else socket.AF_INET,
                                           text))
    except OSError:
        if "/" in text:
            raise ValueError("has a prefix length; give the address alone") from None
        if re.fullmatch(r"[\w.-]*[A-Za-z][\w.-]*", text):
            raise ValueError("is a name; give an address, since a name can stand for several "
                             "hosts") from None
        raise ValueError("is not an IPv4 or IPv6 address") from None


def parse(text: str) -> str:
    """The ValueError is the rest of a sentence that starts with the text."""
    if _WITH_PORT.fullmatch(text):
        raise ValueError("has a port; every path uses the port of the mount")
    host, percent, interface = re.sub(r"^\[(.*)\](%.*)?$", r"\1\2", text).partition("%")
    number = _number(host)
    if isinstance(number, IPv6Address):
        number = number.ipv4_mapped or number
    if number.is_unspecified:
        raise ValueError(f"is the unspecified address; as a local one, write '{ANY}'")
    if number.is_multicast or number == _BROADCAST:
        raise ValueError("is a multicast or broadcast address")
    if not (number.version == 6 and number.is_link_local):
        if percent:
            raise ValueError("has an interface, which only a link-local IPv6 address takes")
        return str(number)
    if not interface:
        raise ValueError(f"is link-local, and needs its interface, as in {number}%eth0")
    if not _INTERFACE.fullmatch(interface) or not interface.strip("0"):
        raise ValueError("has no name or index of an interface after its %")
    return f"{number}%{int(interface) if interface.isdecimal() else interface}"


def is_ipv6(address: str) -> bool:
    return ":" in address


def bare(address: str) -> str:
    """Without a port, brackets or an interface."""
    if match := _WITH_PORT.fullmatch(address):
        address = match[1].strip("[]")
    host = address.partition("%")[0]
    with contextlib.suppress(ValueError):
        return str(_number(host))
    return host


def as_shown(address: str) -> str:
    """As the kernel shows it: with an interface's index in place of its name."""
    host, _, interface = address.partition("%")
    if not interface:
        return bare(host)
    return f"{bare(host)}%{read(f'/sys/class/net/{interface}/ifindex') or interface}"


def interface_with(address: str, links: list[dict[str, Any]]) -> Optional[str]:
    """links is what 'ip address show' says."""
    host, scope = bare(address), address.partition("%")[2]
    return next((link["ifname"] for link in links
                 if scope in ("", link.get("ifname"), str(link.get("ifindex")))
                 and any(bare(entry.get("local", "")) == host
                         for entry in link.get("addr_info", []))), None)


def missing(addresses: list[str]) -> list[str]:
    links = ask_iproute2("ip", "address", "show")
    return [address for address in addresses if not interface_with(address, links)]
