# SPDX-License-Identifier: GPL-2.0-only
"""Choosing peers on the command line, by address, network or name."""

import argparse
import contextlib
import re
import socket
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from typing import Union

from .arguments import Misuse

Network = Union[IPv4Network, IPv6Network]


def add_argument(command: argparse.ArgumentParser, purpose: str) -> None:
    command.add_argument("hosts", nargs="*", metavar="HOST",
                         help=f"{purpose}: an address, a network such as 192.0.2.0/24, or a name")


def _networks(text: str) -> list[Network]:
    if re.fullmatch(r"(\[.*\]|[^:]*):\d+", text):
        raise Misuse(f"'{text}' has a port; give the host alone")
    if "%" in text:
        raise Misuse(f"'{text}' has an interface; give the address alone")
    with contextlib.suppress(ValueError):
        return [ip_network(text.removeprefix("[").removesuffix("]"))]
    # The resolver would take 10.1 for 10.0.0.1.
    if re.fullmatch(r"[\d.]*|.*[/:].*", text):
        raise Misuse(f"'{text}' is neither an address nor the start of a network")
    try:
        return [ip_network(info[4][0].partition("%")[0]) for info in socket.getaddrinfo(text, None)]
    except (OSError, UnicodeError):
        raise Misuse(f"the name '{text}' has no address") from None


class Hosts:
    """Without any, it has them all."""

    def __init__(self, texts: list[str]) -> None:
        self._networks = {text: _networks(text) for text in texts}

    def __contains__(self, host: str) -> bool:
        return not self._networks or bool(self.matching(host))

    def matching(self, host: str) -> set[str]:
        """The arguments that stand for the host."""
        try:
            address = ip_address(host.partition("%")[0])
        except ValueError:
            return set()
        return {text for text, networks in self._networks.items()
                if any(address in network for network in networks)}
