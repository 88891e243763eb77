# SPDX-License-Identifier: GPL-2.0-only
"""What one pair of addresses reaches, over one transport."""

import contextlib
import signal
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Optional

from ..mounts import NFS_PORT
from ..ports import ports
from ..rpc import nfs3, nfs4, rdma, tcp
from ..rpc.client import Exchange
from ..rpc.errors import BadReply, NotServed, Refused
from ..rpc.root import Root
from ..system import Unavailable, ask_iproute2
from . import address
from .config import Pair


class Export(NamedTuple):
    path: str
    # 3 or 4. One directory can have another path in each.
    version: int


class Problem(NamedTuple):
    # "fault", or "unchecked" if it says nothing about the path.
    level: str
    text: str


@dataclass
class Visit:
    pair: Pair
    transport: str
    # Set once the server has said who it is, or that it has no EXCHANGE_ID.
    answered: bool = False
    identity: Optional[nfs4.Identity] = None
    roots: dict[Export, Root] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.pair} over {self.transport.upper()}"


@contextlib.contextmanager
def _noting(result: Visit, prefix: str = "", passed: tuple[type, ...] = ()) -> Iterator[None]:
    try:
        yield
    except (OSError, BadReply, NotServed, Refused, Unavailable) as error:
        if isinstance(error, passed):
            raise
        level = "unchecked" if isinstance(error, Unavailable) else "fault"
        text = getattr(error, "strerror", None) or str(error)
        if isinstance(error, Refused) and not tcp.may_reserve_ports():
            level, text = "unchecked", f"{text}, perhaps for want of a reserved port; run as root"
        result.problems.append(Problem(level, prefix + text))


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    """So that Ctrl-C leaves no client on the server."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _ask(result: Visit, exchange: Exchange, local: Optional[str], exports: list[Export]) -> None:
    client = nfs4.Client(exchange)
    with _noting(result):
        client.identify()
        result.answered, result.identity = True, client.identity
        for export in exports:
            # After an OSError, each further export would wait for the same dead connection.
            with _noting(result, f"{export.path}: ", passed=(OSError,)):
                result.roots[export] = (client.root(export.path) if export.version == 4 else
                                        nfs3.root(exchange, local, result.pair.remote, export.path))
    with _noting(result, "the server keeps this check's client until its lease ends: "):
        client.close()


def _obstacle(local: str, transport: str) -> Optional[str]:
    """librdmacm reports these as it does its own lack of a provider, which is no fault."""
    interface = address.interface_with(local, ask_iproute2("ip", "address", "show"))
    if not interface:
        return f"this host does not have {local}"
    if transport == "rdma" and not any(interface in port.interfaces for port in ports()):
        return f"{interface} has no RDMA device"
    return None


def visit(pair: Pair, transport: str, rdma_port: int, exports: list[Export]) -> Visit:
    result = Visit(pair, transport)
    local = None if pair.local == address.ANY else pair.local
    with _noting(result):
        if local and (obstacle := _obstacle(local, transport)):
            result.problems.append(Problem("fault", obstacle))
            return result
        with (tcp.connected(local, pair.remote, NFS_PORT) if transport == "tcp" else
              rdma.connected(local, pair.remote, rdma_port)) as exchange, _uninterrupted():
            _ask(result, exchange, local, exports)
    return result
