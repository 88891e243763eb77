# SPDX-License-Identifier: GPL-2.0-only
"""ONC RPC messages (RFC 5531), as root with AUTH_SYS."""

import itertools
import random
from typing import NamedTuple

from .xdr import Reader, opaque, words

CALL, REPLY = 0, 1
SUCCESS, GARBAGE_ARGS = 0, 4
NFS = 100003
AUTH_NONE = words(0, 0)
AUTH_SYS = words(1) + opaque(words(0) + opaque(b"peer") + words(0, 0, 0))

# nfsd's reply cache outlives a run.
_xids = itertools.count(random.getrandbits(31))


def new_xid() -> int:
    return next(_xids)


def xid_of(message: bytes) -> int:
    return Reader(message).word()


def call(program: int, version: int, procedure: int, arguments: bytes = b"",
         credential: bytes = AUTH_SYS) -> bytes:
    return (words(new_xid(), CALL, 2, program, version, procedure) + credential + AUTH_NONE
            + arguments)


def reply(xid: int, results: bytes = b"", status: int = SUCCESS) -> bytes:
    return words(xid, REPLY, 0) + AUTH_NONE + words(status) + results


def results(message: bytes) -> Reader:
    reader = Reader(message[4:])
    reader.expect(REPLY, 0, 0, 0, SUCCESS)
    return reader


class Call(NamedTuple):
    program: int
    version: int
    procedure: int
    arguments: bytes


def decode_call(message: bytes) -> Call:
    reader = Reader(message[4:])
    reader.expect(CALL, 2)
    program, version, procedure = reader.word(), reader.word(), reader.word()
    for _ in ("credential", "verifier"):
        reader.word()
        reader.opaque()
    return Call(program, version, procedure, reader.rest)
