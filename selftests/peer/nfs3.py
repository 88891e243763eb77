# SPDX-License-Identifier: GPL-2.0-only
"""The little of NFSv3 (RFC 1813) that the tests need."""

from . import rpc
from .xdr import Reader, hyper, opaque, words

NULL, GETATTR, LOOKUP, READLINK, READ, WRITE, CREATE, SYMLINK = 0, 1, 3, 5, 6, 7, 8, 10
READDIR, READDIRPLUS, FSSTAT, FSINFO = 16, 17, 18, 19
ACL_PROGRAM = 100227
ERR_ACCES, ERR_JUKEBOX = 13, 10008
ATTRIBUTES_SIZE = 84
# Of a Reply to READ, everything but the data.
READ_REPLY_SIZE = 24 + 4 + 4 + ATTRIBUTES_SIZE + 12
_FILE_SYNC = 2
_NO_ATTRIBUTES = words(0) * 6


def call(procedure: int, arguments: bytes = b"") -> bytes:
    return rpc.call(rpc.NFS, 3, procedure, arguments)


def lookup(directory: bytes, name: str) -> bytes:
    return call(LOOKUP, opaque(directory) + opaque(name.encode()))


def create(directory: bytes, name: str) -> bytes:
    return call(CREATE, opaque(directory) + opaque(name.encode()) + words(0) + _NO_ATTRIBUTES)


def read(file: bytes, offset: int, count: int) -> bytes:
    return call(READ, opaque(file) + hyper(offset) + words(count))


def write(file: bytes, offset: int, data: bytes) -> bytes:
    return call(WRITE, opaque(file) + hyper(offset) + words(len(data), _FILE_SYNC) + opaque(data))


def symlink(directory: bytes, name: str, target: bytes) -> bytes:
    return call(SYMLINK,
                opaque(directory) + opaque(name.encode()) + _NO_ATTRIBUTES + opaque(target))


def readlink(link: bytes) -> bytes:
    return call(READLINK, opaque(link))


def readdir(directory: bytes, count: int) -> bytes:
    return call(READDIR, opaque(directory) + bytes(16) + words(count))


def status(reply: bytes) -> int:
    return rpc.results(reply).word()


def results(reply: bytes) -> Reader:
    reader = rpc.results(reply)
    reader.expect(0)
    return reader


def after_attributes(reply: bytes) -> Reader:
    reader = results(reply)
    reader.take(ATTRIBUTES_SIZE if reader.flag() else 0)
    return reader


def data_read(reply: bytes) -> bytes:
    reader = after_attributes(reply)
    count, _ = reader.word(), reader.flag()
    Reader(reader.rest).expect(count)
    data = reader.opaque()
    reader.end()
    return data


def count_written(reply: bytes) -> int:
    reader = results(reply)
    for size in (24, ATTRIBUTES_SIZE):
        reader.take(size if reader.flag() else 0)
    return reader.word()
