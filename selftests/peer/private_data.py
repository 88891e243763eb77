# SPDX-License-Identifier: GPL-2.0-only
"""What the two ends announce while they connect (RFC 8797 section 4)."""

from typing import NamedTuple

from lib.errors import check

MAGIC = bytes.fromhex("f6ab0e18")


class Offer(NamedTuple):
    send: int = 4096
    receive: int = 4096
    invalidation: bool = False

    def encode(self, version: int = 1, reserved: int = 0) -> bytes:
        return MAGIC + bytes([version, reserved << 1 | self.invalidation,
                              self.send // 1024 - 1, self.receive // 1024 - 1])


SMALLEST = Offer(1024, 1024)


def decode(data: bytes) -> Offer:
    """Fails on what nobody may send."""
    version, flags, send, receive = data[4:8]
    check(data.startswith(MAGIC) and version == 1, f"bad private data: {data.hex()}")
    check(flags <= 1, f"reserved bits are set: {data.hex()}")
    return Offer((send + 1) * 1024, (receive + 1) * 1024, flags == 1)


def unusable(offer: Offer, room: int) -> list[bytes]:
    """Private data that announces nothing. The last ends early, where the room for it does."""
    valid = offer.encode()
    return [b"", b"\xff" + valid[1:], offer.encode(version=2), valid[:-1].rjust(room, b"\0")]


def unusual(offer: Offer, room: int) -> list[bytes]:
    """Private data that announces the offer from other offsets, up to the last."""
    return [offer.encode().rjust(length, b"\xf6") for length in (9, 12, room)]
