# SPDX-License-Identifier: GPL-2.0-only
"""An export's root by MOUNT and NFSv3 (RFC 1813), with mountd found by rpcbind (RFC 1833)."""

import os
import re
from typing import Optional

from ..system import Unavailable
from . import tcp
from .client import AUTH_NONE, AUTH_SYS, NEEDS_KERBEROS, NFS_PROGRAM, Exchange, call
from .errors import NotServed
from .root import Root, check_status
from .xdr import opaque, words

RPCBIND_PORT = 111
_RPCBIND_PROGRAM, _GETPORT, _GETADDR = 100000, 3, 3
_MOUNT_PROGRAM, _MNT, _UMNT = 100005, 1, 3
_ACCESS = 4
_IPPROTO_TCP = 6
_FATTR3_BYTES = 84


def _mountd_port(local: Optional[str], remote: str) -> int:
    with tcp.connected(local, remote, RPCBIND_PORT) as exchange:
        if ":" in remote:
            found = call(exchange, _RPCBIND_PROGRAM, 3, _GETADDR,
                         words(_MOUNT_PROGRAM, 3) + opaque(b"tcp6") + opaque(b"") * 2).opaque()
            match = re.search(rb"\.(\d{1,3})\.(\d{1,3})$", found)
            port = int(match[1]) * 256 + int(match[2]) if match else 0
        else:
            port = call(exchange, _RPCBIND_PROGRAM, 2, _GETPORT,
                        words(_MOUNT_PROGRAM, 3, _IPPROTO_TCP, 0)).word()
    if not 0 < port < 1 << 16:
        raise NotServed("rpcbind knows no mountd on TCP")
    return port


def _mount(local: Optional[str], remote: str, export: str) -> bytes:
    path = opaque(os.fsencode(export))
    with tcp.connected(local, remote, _mountd_port(local, remote)) as exchange:
        reply = call(exchange, _MOUNT_PROGRAM, 3, _MNT, path)
        check_status(reply.word(), "MOUNT")
        call(exchange, _MOUNT_PROGRAM, 3, _UMNT, path)
    handle = reply.opaque()
    flavours = {reply.word() for _ in range(reply.word())}
    if flavours and not flavours & {AUTH_NONE, AUTH_SYS}:
        raise Unavailable(NEEDS_KERBEROS)
    return handle


def root(exchange: Exchange, local: Optional[str], remote: str, export: str) -> Root:
    """MOUNT always goes over TCP. That nfsd takes its handle is asked through the exchange."""
    try:
        handle = _mount(local, remote, export)
    except OSError as error:
        raise Unavailable(f"rpcbind or mountd does not answer: {error.strerror or error}") from None
    reply = call(exchange, NFS_PROGRAM, 3, _ACCESS, opaque(handle) + words(Root.ALL_RIGHTS))
    check_status(reply.word(), "ACCESS")
    if reply.word():
        reply.fixed(_FATTR3_BYTES)
    return Root(handle, reply.word())
