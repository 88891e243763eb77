# SPDX-License-Identifier: GPL-2.0-only
"""Filters that drop some of the packets on a host's first link."""

import contextlib
from collections.abc import Iterator

from lib.host import Host

ROCE = "protocol ip u32 match ip dport 4791 0xffff"
# A RoCE packet's transport header starts at byte 28, with its opcode.
HANDSHAKES = "match u32 1 0x00ffffff at 32"
DATA = "match u8 0 0xe0 at 28"
FULL_PACKETS = "match u16 0x1000 0x1000 at 2"
# As a switch with the usual MTU.
JUMBO_FRAMES = "matchall action police mtu 1514 conform-exceed drop/pipe"


def prepare_for_filters(host: Host) -> None:
    """The qdisc stays. Adding or deleting one refuses packets for a moment, and if one of them is
    part of a handshake, soft-RoCE never makes a connection again."""
    host.run("[[ $(tc qdisc show dev eth0) == *clsact* ]] || tc qdisc add dev eth0 clsact")


@contextlib.contextmanager
def filtering(host: Host, rule: str, direction: str = "ingress") -> Iterator[None]:
    prepare_for_filters(host)
    host.run(f"tc filter add dev eth0 {direction} {rule}")
    try:
        yield
    finally:
        host.run(f"tc filter delete dev eth0 {direction}")


def dropping(host: Host, which: str, every: int = 1) -> contextlib.AbstractContextManager[None]:
    """Of the RoCE packets that arrive over IPv4. Pings still pass."""
    action = "drop" if every == 1 else f"pass random determ drop {every}"
    return filtering(host, f"{ROCE} {which} action {action}")
