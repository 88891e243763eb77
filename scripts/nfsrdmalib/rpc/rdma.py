# SPDX-License-Identifier: GPL-2.0-only
"""RPC over RDMA version 1 (RFC 8166): one Call at a time, and all inline."""

import contextlib
import ctypes
import errno
import os
import signal
import time
from collections.abc import Iterator
from ctypes import byref, c_size_t, c_void_p
from typing import Any, Optional

from ..system import Unavailable
from . import verbs
from .client import CONNECT_SECONDS, REPLY_SECONDS, Exchange
from .errors import BadReply
from .xdr import Reader, words

# What a server must take from a client that sends no private data.
INLINE_BYTES = 1024
RECEIVE_BYTES = 4096
POLL_SECONDS = 0.001
_VERSION = 1
_RDMA_MSG = 0
_NO_CHUNKS = words(0, 0, 0)


def _error(number: int) -> OSError:
    verbs.check_usable(number)
    number = errno.ETIMEDOUT if number == errno.EINTR else number or errno.EIO
    return OSError(number, os.strerror(number))


def _check(result: int) -> None:
    if result:
        raise _error(ctypes.get_errno())


@contextlib.contextmanager
def _interrupted_after(seconds: float) -> Iterator[None]:
    """The library would wait for a minute. A signal ends its wait with EINTR."""
    before = signal.signal(signal.SIGALRM, lambda *_: None)
    signal.setitimer(signal.ITIMER_REAL, seconds, 1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


class _Connection:
    def __init__(self, cleanup: contextlib.ExitStack) -> None:
        self._library = verbs.library()
        self._cleanup = cleanup
        self._endpoint = ctypes.POINTER(verbs.Endpoint)()
        self._buffer = ctypes.create_string_buffer(RECEIVE_BYTES + INLINE_BYTES)
        self._key = 0
        self._broken = False

    def _resolve(self, host: str, port: int, hints: verbs.AddressInfo) -> Any:
        found = ctypes.POINTER(verbs.AddressInfo)()
        hints.qp_type, hints.port_space = verbs.IBV_QPT_RC, verbs.RDMA_PS_TCP
        if self._library.rdma_getaddrinfo(host.encode(), str(port).encode(), byref(hints),
                                          byref(found)):
            raise _error(ctypes.get_errno() or errno.EADDRNOTAVAIL)
        self._cleanup.callback(self._library.rdma_freeaddrinfo, found)
        return found.contents

    def connect(self, local: Optional[str], remote: str, port: int) -> None:
        library, hints = self._library, verbs.AddressInfo()
        if local:
            # With port 0, as the module does.
            source = self._resolve(local, 0, verbs.AddressInfo(flags=verbs.RAI_PASSIVE))
            hints.src_addr, hints.src_len = source.src_addr, source.src_len
        attributes = verbs.QueuePairAttributes(capacities=(1, 1, 1, 1, 0), type=verbs.IBV_QPT_RC,
                                               signal_all=1)
        _check(library.rdma_create_ep(byref(self._endpoint),
                                      byref(self._resolve(remote, port, hints)), None,
                                      byref(attributes)))
        self._cleanup.callback(library.rdma_destroy_ep, self._endpoint)

        library.ibv_reg_mr.restype = ctypes.POINTER(verbs.Region)
        region = library.ibv_reg_mr(c_void_p(self._endpoint.contents.qp.contents.pd), self._buffer,
                                    c_size_t(len(self._buffer)), verbs.IBV_ACCESS_LOCAL_WRITE)
        _check(not region)
        self._cleanup.callback(library.ibv_dereg_mr, region)
        self._key = region.contents.lkey

        _check(library.rdma_connect(self._endpoint, None))
        self._cleanup.callback(self._disconnect)

    def _disconnect(self) -> None:
        with _interrupted_after(1):
            self._library.rdma_disconnect(self._endpoint)

    def _post(self, verb: Any, offset: int, length: int) -> None:
        element = verbs.Element(ctypes.addressof(self._buffer) + offset, length, self._key)
        request = verbs.WorkRequest(sg_list=ctypes.pointer(element), num_sge=1,
                                    opcode=verbs.IBV_WR_SEND)
        if error := verb(self._endpoint.contents.qp, byref(request), byref(c_void_p())):
            raise OSError(abs(error), os.strerror(abs(error)))

    @staticmethod
    def _await(context: verbs.Context, queue: int) -> int:
        """Returns the length of what was received."""
        completion, deadline = verbs.Completion(), time.monotonic() + REPLY_SECONDS
        while not (count := context.poll_cq(queue, 1, byref(completion))):
            if time.monotonic() > deadline:
                raise _error(errno.ETIMEDOUT)
            time.sleep(POLL_SECONDS)
        if count < 0 or completion.status:
            raise BadReply(f"the connection failed (completion status {completion.status})")
        return int(completion.byte_len)

    def exchange(self, call: bytes) -> bytes:
        message = call[:4] + words(_VERSION, 1, _RDMA_MSG) + _NO_CHUNKS + call
        if len(message) > INLINE_BYTES:
            raise Unavailable("a Call is too long to be sent inline")
        if self._broken:
            raise _error(errno.ENOTCONN)
        pair = self._endpoint.contents.qp.contents
        context = pair.context.contents
        # Until both have completed, the queues are full.
        self._broken = True
        ctypes.memmove(byref(self._buffer, RECEIVE_BYTES), message, len(message))
        self._post(context.post_recv, 0, RECEIVE_BYTES)
        self._post(context.post_send, RECEIVE_BYTES, len(message))
        self._await(context, pair.send_cq)
        length = self._await(context, pair.recv_cq)
        self._broken = False

        reply = Reader(self._buffer.raw[:length])
        reply.fixed(12)  # The XID, the version and the credits.
        if reply.word() != _RDMA_MSG or reply.fixed(12) != _NO_CHUNKS:
            raise BadReply("the server's Reply is an RDMA_ERROR, or is not inline")
        return reply.rest


@contextlib.contextmanager
def connected(local: Optional[str], remote: str, port: int) -> Iterator[Exchange]:
    with contextlib.ExitStack() as cleanup:
        connection = _Connection(cleanup)
        with _interrupted_after(CONNECT_SECONDS):
            connection.connect(local, remote, port)
        yield connection.exchange
