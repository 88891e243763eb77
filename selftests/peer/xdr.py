# SPDX-License-Identifier: GPL-2.0-only
"""XDR (RFC 4506)."""

import struct

from lib.errors import check


def words(*values: int) -> bytes:
    return struct.pack(f">{len(values)}I", *values)


def hyper(value: int) -> bytes:
    return struct.pack(">Q", value)


def padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)


def opaque(data: bytes) -> bytes:
    return words(len(data)) + padded(data)


class Reader:
    def __init__(self, data: bytes) -> None:
        self.rest = data

    def take(self, length: int) -> bytes:
        check(length <= len(self.rest), f"wanted {length} bytes, but {len(self.rest)} are left")
        taken, self.rest = self.rest[:length], self.rest[length:]
        return taken

    def word(self) -> int:
        return int.from_bytes(self.take(4), "big")

    def hyper(self) -> int:
        return int.from_bytes(self.take(8), "big")

    def flag(self) -> bool:
        value = self.word()
        check(value <= 1, f"{value} is not a Boolean")
        return value == 1

    def opaque(self) -> bytes:
        data = self.take(self.word())
        check(not any(self.take(-len(data) % 4)), "padding is not zero")
        return data

    def expect(self, *values: int) -> None:
        found = tuple(self.word() for _ in values)
        check(found == values, f"found the words {found}, not {values}")

    def end(self) -> None:
        check(not self.rest, f"{len(self.rest)} bytes are left over")
