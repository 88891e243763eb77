# SPDX-License-Identifier: GPL-2.0-only
"""The peer as a server. It holds every Call to the rules that apply to all of them."""

import contextlib
from collections import deque
from typing import NamedTuple

from lib.errors import check

from . import header as wire
from . import nfs3, private_data, rpc
from .dialogue import happens, wait_for
from .header import Chunk, Header, filled, length_of
from .private_data import Offer
from .relay import Relay
from .user import Task
from .verbs import Connection, Peer, Refused
from .xdr import padded, words

# How long nothing must arrive before we believe that the client is holding back.
QUIET_SECONDS = 0.5
RECEIVES = 8


class Call(NamedTuple):
    header: Header
    # The whole RPC message, with its Read chunks in place.
    message: bytes

    @property
    def rpc(self) -> rpc.Call:
        return rpc.decode_call(self.message)


class Responder:
    def __init__(self, peer: Peer, relay: Relay) -> None:
        self.relay = relay
        self.grant = 32
        # Every Call of this connection so far.
        self.calls: list[Call] = []
        self._peer = peer
        self._offer = Offer()
        self._connection: Connection | None = None
        self._held: deque[Call] = deque()
        self._callback_answers: deque[Header] = deque()

    def start_over(self, offer: Offer = Offer(), announce: bytes | None = None,
                   receives: int = RECEIVES) -> None:
        """Drops the connection. On the next, the client should understand this offer."""
        with contextlib.suppress(Refused):
            self._peer.catch_up()
        self._peer.ask("terms", offer.encode() if announce is None else announce, offer.receive,
                       receives)
        for _ in range(len(self._peer.established)):
            self._peer.accept().close()
        self.expect_reconnect()
        self._offer = offer
        self.grant = 32

    def expect_reconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None
        self.calls = []
        self._held.clear()
        self._callback_answers.clear()

    @property
    def connection(self) -> Connection:
        self._connection = self._connection or self._peer.accept()
        return self._connection

    @property
    def theirs(self) -> Offer:
        return private_data.decode(self.connection.events.private_data or b"")

    def _has_news(self) -> bool:
        return self._connection.has_news() if self._connection else bool(self._peer.established)

    def _take_message(self) -> None:
        message = self.connection.receive()
        header = wire.decode(message.data)
        check(len(message.data) <= min(self._offer.receive, self.theirs.send),
              f"{len(message.data)} bytes came inline")
        if header.kind == wire.ERROR or header.body[4:8] == words(rpc.REPLY):
            return self._callback_answers.append(header)

        positions = {position for position, _ in header.reads}
        chunks = [[segment for _, segment in header.reads], *header.writes, header.reply or []]
        check(len(positions) <= 1 and len(header.writes) <= 1
              and all(len(chunk) <= 16 for chunk in chunks), f"too complex: {header}")
        check((positions == {0}) == (header.kind == wire.NOMSG), f"a bad Long Call: {header}")
        position = positions.pop() if positions else 0
        check(position % 4 == 0 and position <= len(header.body), f"a bad position: {header}")
        pulled = b"".join(self.connection.read(segment) for segment in chunks[0])
        check(position or len(pulled) % 4 == 0, f"a Long Call lacks its padding: {header}")
        call = Call(header, header.body[:position] + padded(pulled) + header.body[position:])
        check(rpc.xid_of(call.message) == header.xid, f"the XIDs differ: {header}")
        check(all(header.xid != earlier.header.xid for earlier in self.calls),
              f"sent twice on one connection: {header}")
        self.calls.append(call)
        self._held.append(call)

    def _next_call(self) -> Call:
        while not self._held:
            self._take_message()
        return self._held.popleft()

    def take(self, procedure: int | None = None, containing: bytes = b"") -> Call:
        """Answers other Calls until such a one comes."""
        while True:
            call = self._next_call()
            if procedure in (None, call.rpc.procedure) and containing in call.rpc.arguments:
                return call
            self.answer(call)

    def take_exactly(self, count: int) -> list[Call]:
        calls = [self._next_call() for _ in range(count)]
        self._peer.catch_up()
        check(not self._held and not happens(self._has_news, QUIET_SECONDS),
              f"something came after {count} Calls")
        return calls

    def take_callback_answer(self) -> Header:
        """Calls that come meanwhile stay unanswered."""
        while not self._callback_answers:
            self._take_message()
        return self._callback_answers.popleft()

    def place(self, chunk: Chunk, data: bytes) -> Chunk:
        echo = filled(chunk, len(data))
        for segment in echo:
            if segment.length:
                self.connection.write(segment, data[:segment.length])
            data = data[segment.length:]
        return echo

    def prepare(self, call: Call, reply: bytes | None = None, long: bool = False) -> Header:
        """Does the RDMA Writes for a Reply, by default nfsd's, and returns what is to be sent."""
        offered = call.header
        header = Header(offered.xid, reply or self.relay.reply_to(call.message), credits=self.grant)
        if offered.writes:
            item = nfs3.data_read(header.body)
            header.body = header.body.removesuffix(padded(item))
            header.writes = [self.place(offered.writes[0], item)]
        if offered.reply:
            header.reply = filled(offered.reply, 0)
        if not long and len(header.encode()) <= min(self._offer.send, self.theirs.receive):
            return header
        check(length_of(offered.reply or []) >= len(header.body),
              f"{offered} has no room for a Reply of {len(header.body)} bytes")
        return header.but(kind=wire.NOMSG, body=b"",
                          reply=self.place(offered.reply or [], header.body))

    def send(self, header: Header | bytes, invalidate: int | None = None) -> None:
        self.connection.send(header, invalidate)

    def answer(self, *calls: Call) -> None:
        for call in calls:
            self.send(self.prepare(call))

    def finish(self, *tasks: Task, outcome: str | None = "ok") -> None:
        """Answers every Call until the tasks end. With no outcome to check, connections may too."""
        def ended() -> bool:
            return all(task.outcome for task in tasks)

        while not ended():
            wait_for(lambda: ended() or self._held or self._has_news(), f"{tasks} to end")
            if self._held:
                self.answer(self._held.popleft())
            elif outcome is None and self._connection and self._connection.is_over():
                self.expect_reconnect()
            elif not ended():
                self._take_message()
        self._peer.catch_up()
        check(not self._callback_answers, f"the client sent {self._callback_answers}")
        outcomes = {task.outcome for task in tasks}
        check(outcome is None or outcomes <= {outcome}, f"got {outcomes}, not {outcome}")
