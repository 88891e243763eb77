# SPDX-License-Identifier: GPL-2.0-only
"""An NFSv4.1 session (RFC 8881) of the scripted client, enough to be given a delegation."""

import os

from lib.errors import check

from . import nfs4, rpc
from .requester import Requester
from .xdr import Reader, opaque, words

_BACK_CHANNEL = 2
_BOTH_DIRECTIONS = 3
_SHARE_READ, _CLAIM_FH, _DELEGATE_READ = 1, 4, 1
_STATEID_SIZE = _SESSION_ID_SIZE = 16


def _channel(size: int) -> bytes:
    return words(0, size, size, 0, 16, 1, 0)


class Session:
    def __init__(self, link: Requester, back_channel: bool) -> None:
        self.link = link
        self._sequence = 0
        reader = self._alone(nfs4.EXCHANGE_ID,
                             os.urandom(8) + opaque(os.urandom(8).hex().encode()) + words(0, 0, 0))
        self._client = reader.take(8)
        self._id = self._alone(
            nfs4.CREATE_SESSION, self._client + words(reader.word(), _BACK_CHANNEL * back_channel)
            + _channel(1 << 16) + _channel(996) + words(nfs4.CALLBACK_PROGRAM, 1) + rpc.AUTH_SYS[:4]
            + rpc.AUTH_SYS[8:]).take(_SESSION_ID_SIZE)
        self.perform(words(nfs4.RECLAIM_COMPLETE, 0))

    def _alone(self, operation: int, arguments: bytes) -> Reader:
        reader = nfs4.results(self.link.call(nfs4.compound(words(operation) + arguments, minor=1)))
        reader.expect(operation, 0)
        return reader

    def compound(self, *operations: bytes, minor: int = 1) -> bytes:
        self._sequence += 1
        return nfs4.compound(words(nfs4.SEQUENCE) + self._id + words(self._sequence, 0, 0, 0),
                             *operations, minor=minor)

    def perform(self, *operations: bytes) -> Reader:
        return after_sequence(self.link.call(self.compound(*operations)))

    def bind(self, link: Requester) -> None:
        """Declares that callbacks may come over this connection."""
        self.link = link
        self._alone(nfs4.BIND_CONN_TO_SESSION, self._id + words(_BOTH_DIRECTIONS, 0))

    def open(self, file: bytes) -> bytes | None:
        """Opens and closes the file. Returns the delegation, if there is one."""
        reader = self.perform(nfs4.putfh(file), words(nfs4.OPEN, 0, _SHARE_READ, 0) + self._client
                              + opaque(b"owner") + words(0, _CLAIM_FH))
        reader.expect(nfs4.PUTFH, 0, nfs4.OPEN, 0)
        opened = reader.take(_STATEID_SIZE)
        reader.take(24)
        reader.take(4 * reader.word())
        self.perform(nfs4.putfh(file), words(nfs4.CLOSE, 0) + opened)
        return reader.take(_STATEID_SIZE) if reader.word() == _DELEGATE_READ else None

    def give_back(self, file: bytes, delegation: bytes) -> None:
        self.perform(nfs4.putfh(file), words(nfs4.DELEGRETURN) + delegation)

    def answer_recall(self, callback: bytes, delegation: bytes) -> bytes:
        call = rpc.decode_call(callback)
        check((call.program, call.procedure) == (nfs4.CALLBACK_PROGRAM, nfs4.COMPOUND)
              and words(nfs4.CB_RECALL) + delegation in call.arguments, f"not the recall: {call}")
        sequence = call.arguments.partition(self._id)[2][:8]
        return nfs4.reply(callback,
                          nfs4.done(nfs4.CB_SEQUENCE) + self._id + sequence + words(0, 0),
                          nfs4.done(nfs4.CB_RECALL))

    def destroy(self) -> None:
        self._alone(nfs4.DESTROY_SESSION, self._id)
        self._alone(nfs4.DESTROY_CLIENTID, self._client)


def after_sequence(reply: bytes) -> Reader:
    reader = nfs4.results(reply)
    reader.expect(nfs4.SEQUENCE, 0)
    reader.take(_SESSION_ID_SIZE + 20)
    return reader
