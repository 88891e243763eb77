# SPDX-License-Identifier: GPL-2.0-only
"""rpcbind, mountd and nfsd on the loopback interface, as far as nfsrdma paths check uses them."""

import contextlib
import io
import socket
import socketserver
import struct
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field

from .sample_host import SampleHost
from .sandbox import RESERVED_OFFSET

MOUNTD_PORT = 20048
PERM, NOENT, ACCES, DELAY = 1, 2, 13, 10008


def words(*values: int) -> bytes:
    return struct.pack(f"!{len(values)}I", *values)


def opaque(data: bytes) -> bytes:
    return words(len(data)) + data.ljust((len(data) + 3) // 4 * 4, b"\0")


class Call(io.BytesIO):
    source = ""
    is_secure = False

    def words(self, count: int) -> tuple[int, ...]:
        return struct.unpack(f"!{count}I", self.read(4 * count))

    def opaque(self) -> bytes:
        (length,) = self.words(1)
        return self.read((length + 3) // 4 * 4)[:length]


@dataclass
class MockNfs:
    owner: bytes = b"filer"
    minors: tuple[int, ...] = (0, 1, 2)
    # What its handles start with.
    fsid: bytes = b"A"
    # By source address: a status for the export, and rights other than all.
    statuses: dict[str, int] = field(default_factory=dict)
    rights: dict[str, int] = field(default_factory=dict)
    delays: int = 0
    cuts_replies: bool = False
    # Clients, sessions and mounts, the sessions with their last sequence number.
    state: dict[bytes, int] = field(default_factory=dict)
    seen: set[tuple[str, str]] = field(default_factory=set)

    def _status(self, call: Call, path: bytes) -> int:
        if not call.is_secure:
            return PERM
        return self.statuses.get(call.source, 0) if path == b"/export" else NOENT

    def _operation(self, call: Call, op: int, current: list[bytes]) -> tuple[int, bytes]:
        if op == 42:
            client = call.read(8)
            call.opaque()
            assert call.words(3) == (0, 0, 0)
            self.state[client] = 0
            return 0, client + words(7, 0x10001, 0, 0, 0) + opaque(self.owner) * 2 + words(0)
        if op == 43:
            client, fields = call.read(8), call.words(19)
            assert client in self.state and fields[0] == 7 and fields[-2:] == (1, 0)
            self.state[client * 2] = 0
            return 0, client * 2 + words(*fields[:16])
        if op == 53:
            session = call.read(16)
            self.state[session] += 1
            assert call.words(4) == (self.state[session], 0, 0, 0)
            return 0, session + words(self.state[session], 0, 0, 0, 0)
        if op in (44, 57):
            name = call.read(16 if op == 44 else 8)
            assert name * 2 not in self.state
            del self.state[name]
        elif op in (22, 24):
            current[:] = [call.opaque() if op == 22 else self.fsid]
        elif op == 15:
            current[0] += b"/" + call.opaque()
            self.delays -= 1
            return DELAY if self.delays >= 0 else self._status(call, current[0][1:]), b""
        elif op == 10:
            return 0, opaque(current[0])
        else:
            assert op == 3
            return 0, words(*call.words(1), self.rights.get(call.source, 31))
        return 0, b""

    def _compound(self, call: Call) -> bytes:
        tag, (minor, count) = opaque(call.opaque()), call.words(2)
        if minor not in self.minors:
            call.read()
            return words(10021) + tag + words(0)
        status, results = 0, list[bytes]()
        current: list[bytes] = []
        while not status and len(results) < count:
            (op,) = call.words(1)
            assert results or (op in (42, 43, 44, 53, 57)) == (minor > 0)
            status, result = self._operation(call, op, current)
            results.append(words(op, status) + result)
        if status:
            call.read()
        return words(status) + tag + words(len(results)) + b"".join(results)

    def _procedure(self, call: Call, which: tuple[int, ...]) -> bytes:
        if which == (100003, 4, 1):
            return self._compound(call)
        if which == (100003, 3, 4):
            assert call.opaque() == self.fsid + b"/export" and call.words(1) == (31,)
            return words(0, 1) + bytes(84) + words(self.rights.get(call.source, 31))
        if which == (100000, 2, 3):
            assert call.words(4) == (100005, 3, 6, 0)
            return words(MOUNTD_PORT)
        if which == (100000, 3, 3):
            assert call.words(2) == (100005, 3)
            assert [call.opaque() for _ in range(3)] == [b"tcp6", b"", b""]
            return opaque(b"::1.%d.%d" % divmod(MOUNTD_PORT, 256))
        path = call.opaque()
        if which == (100005, 3, 3):
            del self.state[path]
            return b""
        assert which == (100005, 3, 1)
        if status := self._status(call, path):
            return words(status)
        self.state[path] = 0
        return words(0) + opaque(self.fsid + path) + words(1, 1)

    def answer(self, message: bytes, source: tuple[str, int], transport: str) -> bytes:
        call, header = Call(message), b""
        call.source = source[0]
        call.is_secure = transport == "rdma" or 0 < source[1] - RESERVED_OFFSET < 1024
        self.seen.add((call.source, transport))
        if transport == "rdma":
            header = call.read(28)
            assert header == message[28:32] + words(1, 1, 0, 0, 0, 0)
        xid, *fixed = call.words(7)
        assert fixed[:2] == [0, 2] and fixed[5] == 1 and call.opaque() and call.words(2) == (0, 0)
        header += words(xid, 1, 0, 0, 0)
        if fixed[2:4] == [100003, 4] and not self.minors:
            return header + words(2, 3, 3)
        result = self._procedure(call, tuple(fixed[2:5]))
        assert not call.read()
        return header + words(0) + (result[:6] if self.cuts_replies else result)


def _listener(mock: MockNfs, address: str, port: int, transport: str) -> socketserver.TCPServer:
    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            while mark := self.rfile.read(4):
                reply = mock.answer(self.rfile.read(int.from_bytes(mark[1:], "big")),
                                    self.client_address, transport)
                # A Reply over TCP may come in fragments.
                first = words(8) + reply[:8] if transport == "tcp" else b""
                rest = reply[8 if first else 0:]
                self.wfile.write(first + words(1 << 31 | len(rest)) + rest)

    class Server(socketserver.ThreadingTCPServer):
        address_family = socket.AF_INET6 if ":" in address else socket.AF_INET

    return Server((address, port), Handler)


@contextlib.contextmanager
def serving(host: SampleHost, mocks: dict[str, MockNfs]) -> Iterator[int]:
    """By their addresses. Gives the port that stands for RDMA."""
    with contextlib.ExitStack() as cleanup:
        def start(address: str, port: int, transport: str) -> int:
            server = cleanup.enter_context(_listener(mocks[address], address, port, transport))
            threading.Thread(target=server.serve_forever, args=(0.01,)).start()
            cleanup.callback(server.shutdown)
            return server.server_address[1]

        rdma_port = 0
        for address in mocks:
            rdma_port = start(address, rdma_port, "rdma")
        for address in mocks:
            port = start(address, 0, "tcp")
            host.mocks |= {f"{address}:{known}": port for known in (111, 2049, MOUNTD_PORT)}
        yield rdma_port
