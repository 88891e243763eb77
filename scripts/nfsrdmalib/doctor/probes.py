# SPDX-License-Identifier: GPL-2.0-only
"""The packets that the doctor sends."""

import contextlib
import ctypes
import errno
import os
import signal
import socket
import struct
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Optional

from ..paths import address, visit
from ..paths.config import Pair
from ..rpc import rdma, verbs
from ..rpc.client import NFS_PROGRAM, call
from ..rpc.errors import BadReply, NotServed, Refused, TransportError, Unanswered
from ..system import Unavailable

ECHO_TRIES = 3
ECHO_WAIT_SECONDS = 1
CONNECT_WAIT_SECONDS = 6
REPLY_WAIT_SECONDS = 6
# Enough packets that a loss of 1% is likely to show in the counters.
ROUNDS = 30
ROUNDS_SECONDS = 3
# Eight packets at the largest MTU.
LARGE_BYTES = 32 << 10
_PMTUDISC_DO = 2


class _Icmp(NamedTuple):
    protocol: int
    request: int
    reply: int
    # The socket options, which Python does not name.
    level: int
    mtu_discover: int
    fragment_size: int


_ICMP = {socket.AF_INET: _Icmp(socket.IPPROTO_ICMP, 8, 0, socket.IPPROTO_IP, 10, 25),
         socket.AF_INET6: _Icmp(socket.IPPROTO_ICMPV6, 128, 129, socket.IPPROTO_IPV6, 23, 77)}


def _echo_request(icmp: _Icmp, data: bytes) -> bytes:
    total = sum(struct.unpack(f"!{len(data) // 2}H", data)) + (icmp.request << 8)
    return struct.pack("!BBHI", icmp.request, 0, 0xffff - total % 0xffff, 0) + data


def _await_echo(link: socket.socket, icmp: _Icmp, data: bytes) -> Optional[bool]:
    """True if it came back in one piece, and None if it did not come back."""
    deadline = time.monotonic() + ECHO_WAIT_SECONDS
    with contextlib.suppress(socket.timeout):
        while (left := deadline - time.monotonic()) > 0:
            link.settimeout(left)
            packet, notes, _, _ = link.recvmsg(65536, 64)
            if packet.endswith(data) and packet[-len(data) - 8] == icmp.reply:
                return not any(note[:2] == (icmp.level, icmp.fragment_size) for note in notes)
    return None


def _icmp_socket(family: socket.AddressFamily) -> socket.socket:
    for kind in (socket.SOCK_RAW, socket.SOCK_DGRAM):
        with contextlib.suppress(PermissionError):
            return socket.socket(family, kind, _ICMP[family].protocol)
    raise Unavailable("sending a ping needs root")


def echo_passes_whole(server: str, size: int, source: Optional[tuple[str, str]]) -> bool:
    """The size is even, and is what follows the IP header. The source is address and interface."""
    family, _, _, _, remote = socket.getaddrinfo(server, 0, flags=socket.AI_NUMERICHOST)[0]
    icmp = _ICMP[family]
    data = os.urandom(size - 8)
    with _icmp_socket(family) as link, contextlib.suppress(OSError):
        if source:
            # RDMA leaves by the port that has the address, whatever the routes say.
            link.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, source[1].encode())
            link.bind(socket.getaddrinfo(source[0], 0, flags=socket.AI_NUMERICHOST)[0][4])
        link.setsockopt(icmp.level, icmp.mtu_discover, _PMTUDISC_DO)
        link.setsockopt(icmp.level, icmp.fragment_size, 1)
        for _ in range(ECHO_TRIES):
            link.sendto(_echo_request(icmp, data), remote)
            if (whole := _await_echo(link, icmp, data)) is not None:
                return whole
    return False


def _connect(library: ctypes.CDLL, server: str, port: int) -> int:
    hints = ctypes.byref(verbs.AddressInfo(qp_type=verbs.IBV_QPT_RC, port_space=verbs.RDMA_PS_TCP))
    attributes = verbs.QueuePairAttributes(capacities=(1, 1, 1, 1, 0), type=verbs.IBV_QPT_RC)
    found, endpoint = ctypes.c_void_p(), ctypes.c_void_p()
    if (library.rdma_getaddrinfo(server.encode(), str(port).encode(), hints, ctypes.byref(found))
            or library.rdma_create_ep(ctypes.byref(endpoint), found, None, ctypes.byref(attributes))
            or library.rdma_connect(endpoint, None)):
        return ctypes.get_errno() or errno.EIO
    library.rdma_disconnect(endpoint)
    return 0


def rdma_connect(server: str, port: int) -> int:
    """Connects and hangs up. Returns 0 or an errno."""
    library = verbs.library()
    # In a child, because the library would wait for a minute.
    if (child := os.fork()) == 0:
        signal.alarm(CONNECT_WAIT_SECONDS)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        os._exit(_connect(library, server, port))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    verbs.check_usable(status)
    return status if status >= 0 else errno.ETIMEDOUT


@dataclass
class Trial:
    # The times of the Calls that were answered, in seconds.
    small: list[float] = field(default_factory=list)
    large: list[float] = field(default_factory=list)
    # The part of each small one's time that does not depend on nfsd.
    fabric: list[float] = field(default_factory=list)
    # Of the Call that ended the trial, if one did.
    problem: str = ""
    failed_large: bool = False
    was_acknowledged: bool = False


def _time_null(exchange: Callable[[bytes], bytes]) -> float:
    start = time.monotonic()
    # A refusal is an answer too.
    with contextlib.suppress(NotServed, Refused):
        call(exchange, NFS_PROGRAM, 3, 0, b"")
    return time.monotonic() - start


def _alternate(connection: rdma.Connection, trial: Trial) -> None:
    def exchange_large(message: bytes) -> bytes:
        return connection.exchange_long(message.ljust(LARGE_BYTES, b"\0"))

    end, takes_large = time.monotonic() + ROUNDS_SECONDS, True
    while len(trial.small) < ROUNDS and time.monotonic() < end:
        trial.failed_large = False
        trial.small.append(_time_null(connection.exchange))
        trial.fabric.append(connection.send_seconds)
        if takes_large:
            trial.failed_large = True
            try:
                trial.large.append(_time_null(exchange_large))
            except TransportError:
                takes_large = False
    trial.failed_large = False


def null_calls(server: str, port: int) -> Trial:
    """Small ones inline and large ones in a Read chunk, in turn."""
    trial = Trial()
    try:
        with rdma.connection(None, server, port, REPLY_WAIT_SECONDS) as connection:
            _alternate(connection, trial)
    except (OSError, BadReply) as error:
        trial.problem = getattr(error, "strerror", None) or str(error)
        trial.was_acknowledged = isinstance(error, Unanswered)
    return trial


def export_problem(server: str, port: int, export: str, version: int) -> Optional[visit.Problem]:
    result = visit.visit(Pair(address.ANY, server), "rdma", port, [visit.Export(export, version)])
    return None if result.roots else result.problems[0]
