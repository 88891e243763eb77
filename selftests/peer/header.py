# SPDX-License-Identifier: GPL-2.0-only
"""The header of RPC-over-RDMA version 1 (RFC 8166 section 4.1)."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from lib.errors import check

from .xdr import Reader, hyper, words

MSG, NOMSG, MSGP, DONE, ERROR = range(5)
ERR_VERS, ERR_CHUNK = 1, 2
SHORT_HEADER = 28


class Segment(NamedTuple):
    key: int
    length: int
    address: int

    def encode(self) -> bytes:
        return words(self.key, self.length) + hyper(self.address)

    def resized(self, length: int) -> "Segment":
        return self._replace(length=length)


Chunk = list[Segment]


def length_of(chunk: Chunk) -> int:
    return sum(segment.length for segment in chunk)


def filled(chunk: Chunk, length: int) -> Chunk:
    """The chunk as a responder echoes it after writing that many bytes."""
    check(length <= length_of(chunk), f"{length} bytes do not fit {chunk}")
    echo = []
    for segment in chunk:
        echo.append(segment.resized(min(length, segment.length)))
        length -= echo[-1].length
    return echo


def _encode_chunks(chunks: Sequence[Chunk]) -> bytes:
    return b"".join(words(1, len(chunk)) + b"".join(segment.encode() for segment in chunk)
                    for chunk in chunks)


def _decode_segment(reader: Reader) -> Segment:
    return Segment(reader.word(), reader.word(), reader.hyper())


def _decode_chunk(reader: Reader) -> Chunk:
    return [_decode_segment(reader) for _ in range(reader.word())]


@dataclass
class Header:
    xid: int
    # The inline part of the RPC message, or what follows the type in an RDMA_ERROR.
    body: bytes = field(default=b"", repr=False)
    kind: int = MSG
    version: int = 1
    credits: int = 32
    # Each segment with its position.
    reads: list[tuple[int, Segment]] = field(default_factory=list)
    writes: list[Chunk] = field(default_factory=list)
    reply: Chunk | None = None

    def but(self, **changes: Any) -> "Header":
        return replace(self, **changes)

    def has_chunks(self) -> bool:
        return bool(self.reads or self.writes) or self.reply is not None

    def encode(self) -> bytes:
        fixed = words(self.xid, self.version, self.credits, self.kind)
        if self.kind == ERROR:
            return fixed + self.body
        return b"".join([
            fixed, words(0, 0) if self.kind == MSGP else b"",
            *(words(1, position) + segment.encode() for position, segment in self.reads), words(0),
            _encode_chunks(self.writes), words(0),
            words(0) if self.reply is None else _encode_chunks([self.reply]), self.body])


def error(xid: int, code: int = ERR_CHUNK) -> Header:
    return Header(xid, words(code, 2, 2) if code == ERR_VERS else words(code), ERROR)


def decode(message: bytes) -> Header:
    """Fails on what nobody may send."""
    reader = Reader(message)
    header = Header(reader.word(), version=reader.word(), credits=reader.word(), kind=reader.word())
    check(header.kind in (MSG, NOMSG, ERROR), f"a forbidden type: {header}")
    check(header.credits != 0, f"no credits: {header}")
    if header.kind == ERROR:
        return header.but(body=reader.rest)

    check(header.version == 1, f"a wrong version: {header}")
    while reader.flag():
        header.reads.append((reader.word(), _decode_segment(reader)))
    while reader.flag():
        header.writes.append(_decode_chunk(reader))
    if reader.flag():
        header.reply = _decode_chunk(reader)
    header.body = reader.rest
    check(bool(header.body) == (header.kind == MSG), f"the body does not suit the type: {header}")
    check(not header.body or reader.word() == header.xid, f"the XIDs differ: {header}")
    return header
