# SPDX-License-Identifier: GPL-2.0-only
"""RPC over TCP, from a given address and, for root, a reserved port."""

import contextlib
import errno
import random
import socket
from collections.abc import Iterator
from functools import partial
from typing import Optional

from ..system import Unavailable
from .client import CONNECT_SECONDS, REPLY_SECONDS, Exchange
from .errors import BadReply
from .xdr import words

# Those of the kernel's client.
RESERVED_PORTS = range(665, 1024)
MAX_REPLY_BYTES = 1 << 16
_LAST_FRAGMENT = 1 << 31


def may_reserve_ports() -> bool:
    with socket.socket() as link:
        try:
            link.bind(("", RESERVED_PORTS[0]))
        except OSError as error:
            return not isinstance(error, PermissionError)
    return True


def _socket_address(host: str, port: int) -> tuple[object, ...]:
    # Only this turns an interface into a scope.
    return socket.getaddrinfo(host, port, flags=socket.AI_NUMERICHOST)[0][4]


def _connect(local: Optional[str], remote: str, port: int) -> socket.socket:
    family, wildcard = (socket.AF_INET6, "::") if ":" in remote else (socket.AF_INET, "0.0.0.0")
    for source in (random.sample(RESERVED_PORTS, len(RESERVED_PORTS))
                   if may_reserve_ports() else [0]):
        with contextlib.ExitStack() as cleanup:
            link = cleanup.enter_context(socket.socket(family))
            link.settimeout(CONNECT_SECONDS)
            # Or a large file would leave every reserved port in TIME_WAIT.
            link.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            taken = errno.EADDRINUSE
            try:
                link.bind(_socket_address(local or wildcard, source))
                taken = errno.EADDRNOTAVAIL
                link.connect(_socket_address(remote, port))
            except OSError as error:
                if error.errno == taken and source:
                    continue
                raise
            cleanup.pop_all()
            return link
    raise Unavailable("no reserved port is free")


def _receive(link: socket.socket, length: int) -> bytes:
    data = b""
    while len(data) < length:
        if not (more := link.recv(length - len(data))):
            raise BadReply("the server closed the connection")
        data += more
    return data


def _exchange(link: socket.socket, message: bytes) -> bytes:
    link.sendall(words(_LAST_FRAGMENT | len(message)) + message, socket.MSG_NOSIGNAL)
    reply, mark = b"", 0
    while not mark & _LAST_FRAGMENT:
        mark = int.from_bytes(_receive(link, 4), "big")
        if not mark or len(reply) + mark % _LAST_FRAGMENT > MAX_REPLY_BYTES:
            raise BadReply("the server's answer is no record of RPC")
        reply += _receive(link, mark % _LAST_FRAGMENT)
    return reply


@contextlib.contextmanager
def connected(local: Optional[str], remote: str, port: int) -> Iterator[Exchange]:
    with _connect(local, remote, port) as link:
        link.settimeout(REPLY_SECONDS)
        yield partial(_exchange, link)
