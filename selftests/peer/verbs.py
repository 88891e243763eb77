# SPDX-License-Identifier: GPL-2.0-only
"""The script's side of the program in main.cpp: connections, memory and RDMA operations."""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

from lib.errors import Failure, check
from lib.host import Host

from . import programs
from .header import Header, Segment


class Refused(Failure):
    """An operation has failed; the message is the reason that libibverbs gives."""


class Message(NamedTuple):
    data: bytes
    invalidated: int | None


class Events:
    """What has happened to one connection."""

    def __init__(self) -> None:
        self.private_data: bytes | None = None
        self.messages: deque[Message] = deque()
        self.broken = ""
        self.ended = ""


def _bytes(word: str) -> bytes:
    return bytes.fromhex(word[1:])


def _encoded(message: Header | bytes) -> bytes:
    return message if isinstance(message, bytes) else message.encode()


class Peer:
    def __init__(self, host: Host) -> None:
        self.events: defaultdict[int, Events] = defaultdict(Events)
        self.established: deque[int] = deque()
        self._answers: deque[str] = deque()
        self._unanswered = 0
        self.dialogue = programs.start(host, self._hear, "peer")

    def _hear(self, line: str) -> None:
        if line.startswith(("ok", "failed")):
            return self._answers.append(line)
        kind, number, rest = line.split(" ", 2)
        events = self.events[int(number)]
        if kind == "connected":
            events.private_data = _bytes(rest)
            self.established.append(int(number))
        elif kind == "message":
            data, _, key = rest.partition(" ")
            events.messages.append(Message(_bytes(data), int(key) if key else None))
        elif kind == "broken":
            events.broken = rest
        else:
            events.ended = rest

    def tell(self, *words: str | int | bytes) -> None:
        """Does not wait. The next ask() reports a failure."""
        self._unanswered += 1
        self.dialogue.say(*(f"x{word.hex()}" if isinstance(word, bytes) else word
                            for word in words))

    def ask(self, *words: str | int | bytes) -> list[str]:
        self.tell(*words)
        return self.catch_up()

    def catch_up(self) -> list[str]:
        """Waits for every command so far, and returns the answer to the last."""
        self.dialogue.wait_for(lambda: len(self._answers) == self._unanswered, "the peer")
        answers, self._answers, self._unanswered = self._answers, deque(), 0
        for answer in answers:
            if answer.startswith("failed"):
                raise Refused(answer.removeprefix("failed "))
        return answers[-1].split()[1:] if answers else []

    def connect(self, address: str, port: int) -> "Connection":
        connection = Connection(self, int(self.ask("connect", address, port)[0]))
        events = connection.events
        self.dialogue.wait_for(lambda: events.private_data is not None or events.ended,
                               "the connection")
        check(events.private_data is not None, f"cannot connect: {events.ended}")
        return connection

    def accept(self) -> "Connection":
        self.dialogue.wait_for(lambda: self.established, "the client to connect")
        return Connection(self, self.established.popleft())


class Connection:
    def __init__(self, peer: Peer, number: int) -> None:
        self.peer = peer
        self.events = peer.events[number]
        self._number = number
        self._closed = False

    def expose(self, size: int, fill: int) -> Segment:
        key, address = map(int, self.peer.ask("expose", self._number, size, fill))
        return Segment(key, size, address)

    def store(self, address: int, data: bytes) -> None:
        self.peer.tell("store", self._number, address, data)

    def load(self, segment: Segment) -> bytes:
        return _bytes(self.peer.ask("load", self._number, segment.address, segment.length)[0])

    def send(self, message: Header | bytes, invalidate: int | None = None) -> None:
        self.peer.tell("send", self._number, _encoded(message),
                       "" if invalidate is None else invalidate)

    def burst(self, messages: Iterable[Header | bytes]) -> None:
        self.peer.tell("burst", self._number, *map(_encoded, messages))

    def write(self, segment: Segment, data: bytes) -> None:
        self.peer.tell("write", self._number, segment.key, segment.address, data)

    def read(self, segment: Segment) -> bytes:
        return _bytes(self.peer.ask("read", self._number, segment.key, segment.address,
                                    segment.length)[0])

    def keep_receives_posted(self, count: int) -> None:
        self.peer.ask("receives", self._number, count)

    def vanish(self) -> None:
        self.peer.ask("vanish", self._number)

    def has_news(self) -> bool:
        return bool(self.events.messages or self.events.broken or self.events.ended)

    def is_over(self) -> bool:
        return bool(self.events.ended) and not self.events.messages

    def receive(self) -> Message:
        self.peer.catch_up()
        self.peer.dialogue.wait_for(self.has_news, "a message")
        check(self.events.messages,
              f"the connection is lost: {self.events.broken or self.events.ended}")
        return self.events.messages.popleft()

    def wait_for_disconnect(self) -> None:
        self.peer.dialogue.wait_for(lambda: self.events.ended, "the other end to disconnect")

    def send_fatal(self, message: Header) -> None:
        """For a message whose answer breaks the connection. That can overtake the message's
        acknowledgement, and then flushes its Send."""
        self.peer.catch_up()
        self.send(message)
        try:
            self.peer.catch_up()
        except Refused as refusal:
            check(str(refusal) == "Work Request Flushed Error", f"the Send failed: {refusal}")
        self.wait_for_disconnect()

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self.peer.ask("close", self._number)
