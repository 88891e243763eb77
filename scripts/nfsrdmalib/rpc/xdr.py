# SPDX-License-Identifier: GPL-2.0-only
"""XDR (RFC 4506). Python 3.13 has lost xdrlib."""

import struct

from .errors import BadReply


def words(*values: int) -> bytes:
    return struct.pack(f"!{len(values)}I", *values)


def opaque(data: bytes) -> bytes:
    return words(len(data)) + data + bytes(-len(data) % 4)


class Reader:
    def __init__(self, data: bytes) -> None:
        self.rest = data

    def fixed(self, length: int) -> bytes:
        if length > len(self.rest):
            raise BadReply("the server's Reply is cut short")
        data, self.rest = self.rest[:length], self.rest[length + -length % 4:]
        return data

    def word(self) -> int:
        return int.from_bytes(self.fixed(4), "big")

    def opaque(self) -> bytes:
        return self.fixed(self.word())
