# SPDX-License-Identifier: GPL-2.0-only
"""A server's identity and an export's root by NFSv4 (RFC 7530 and RFC 8881)."""

import contextlib
import enum
import os
import time
from typing import NamedTuple, Optional

from .client import AUTH_NONE, NFS_PROGRAM, Exchange, call
from .errors import BadReply, NotServed
from .root import Root, check_status
from .xdr import Reader, opaque, words

DELAY_TRIES = 5
DELAY_SECONDS = 0.5
_COMPOUND = 1
_ERR_DELAY = 10008
_ERR_MINOR_VERS_MISMATCH = 10021
_SP4_NONE = 0
_CALLBACK_PROGRAM = 0x40000000
# No padding; the sizes of a Call, a Reply and a cached Reply; 8 operations, 1 slot, and no ird.
_CHANNEL = words(0, 8192, 8192, 1024, 8, 1, 0)


class Op(enum.IntEnum):
    ACCESS = 3
    GETFH = 10
    LOOKUP = 15
    PUTFH = 22
    PUTROOTFH = 24
    EXCHANGE_ID = 42
    CREATE_SESSION = 43
    DESTROY_SESSION = 44
    SEQUENCE = 53
    DESTROY_CLIENTID = 57


class Identity(NamedTuple):
    """All three must agree before a session can be used through two addresses."""
    owner: bytes
    minor_id: int
    scope: bytes


class Client:
    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._minor = 0
        self._client_id = b""
        self._session = b""
        self._sequence = 0
        # None if the server has no minor version but 0.
        self.identity: Optional[Identity] = None

    def _send(self, operations: list[tuple[Op, bytes]]) -> tuple[int, Reader]:
        reply = call(self._exchange, NFS_PROGRAM, 4, _COMPOUND,
                     opaque(b"") + words(self._minor, len(operations))
                     + b"".join(words(op) + arguments for op, arguments in operations))
        return reply.word(), reply

    def _compound(self, *operations: tuple[Op, bytes]) -> Reader:
        """Returns the result of the last operation. The others must have none."""
        for _ in range(DELAY_TRIES):
            sequence = [(Op.SEQUENCE, self._session + words(self._sequence + 1, 0, 0, 0))]
            sent = (sequence if self._session else []) + list(operations)
            status, reply = self._send(sent)
            if status == _ERR_MINOR_VERS_MISMATCH:
                raise NotServed(f"the server lacks NFSv4.{self._minor}")
            reply.opaque()  # The tag.
            last = sent[0][0]
            for last, _ in sent[:reply.word()]:
                answered, result = reply.word(), reply.word()
                if not result and answered != last:
                    raise BadReply(f"the server answered {last.name} with another operation")
                if not result and last == Op.SEQUENCE:
                    self._sequence += 1
                    reply.fixed(36)
            if status != _ERR_DELAY:
                break
            time.sleep(DELAY_SECONDS)
        check_status(status, last.name)
        return reply

    def identify(self) -> None:
        # An owner of its own, so that the server cannot take this for a restart of a real client.
        owner = os.urandom(8) + opaque(b"nfsrdma paths check " + os.urandom(16).hex().encode())
        for self._minor in (1, 2):
            with contextlib.suppress(NotServed):
                reply = self._compound((Op.EXCHANGE_ID, owner + words(0, _SP4_NONE, 0)))
                break
        else:
            self._minor = 0
            return
        self._client_id, self._sequence = reply.fixed(8), reply.word()
        reply.fixed(8)  # The flags, and SP4_NONE.
        minor_id = int.from_bytes(reply.fixed(8), "big")
        self.identity = Identity(reply.opaque(), minor_id, reply.opaque())

    def _create_session(self) -> None:
        reply = self._compound((Op.CREATE_SESSION, self._client_id + words(self._sequence, 0)
                                + _CHANNEL * 2 + words(_CALLBACK_PROGRAM, 1, AUTH_NONE)))
        self._session, self._sequence = reply.fixed(16), 0

    def root(self, export: str) -> Root:
        if self._client_id and not self._session:
            self._create_session()
        handle = self._compound((Op.PUTROOTFH, b""), (Op.GETFH, b"")).opaque()
        # One name at a time, so that any depth fits into a session's limits and an inline Call.
        for name in os.fsencode(export).split(b"/"):
            if name not in (b"", b"."):
                handle = self._compound((Op.PUTFH, opaque(handle)), (Op.LOOKUP, opaque(name)),
                                        (Op.GETFH, b"")).opaque()
        reply = self._compound((Op.PUTFH, opaque(handle)), (Op.ACCESS, words(Root.ALL_RIGHTS)))
        reply.word()  # The rights that the server could judge.
        return Root(handle, reply.word())

    def close(self) -> None:
        session, self._session = self._session, b""
        if session:
            self._compound((Op.DESTROY_SESSION, session))
        if self._client_id:
            self._compound((Op.DESTROY_CLIENTID, self._client_id))
