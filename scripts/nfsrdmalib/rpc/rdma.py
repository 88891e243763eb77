# SPDX-License-Identifier: GPL-2.0-only
"""RPC over RDMA version 1 (RFC 8166): one Call at a time, and every Reply inline."""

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
from .errors import BadReply, TransportError, Unanswered
from .xdr import Reader, words

# What a server must take from a client that sends no private data.
INLINE_BYTES = 1024
RECEIVE_BYTES = 4096
LONG_BYTES = 64 << 10
# A sleep would add to the time of a quick Reply.
SPIN_SECONDS = 0.002
POLL_SECONDS = 0.001
_VERSION = 1
_RDMA_MSG, _RDMA_NOMSG, _RDMA_ERROR = 0, 1, 4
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


class Connection:
    def __init__(self, cleanup: contextlib.ExitStack, reply_seconds: float) -> None:
        self._reply_seconds = reply_seconds
        self._library = verbs.library()
        self._cleanup = cleanup
        self._endpoint = ctypes.POINTER(verbs.Endpoint)()
        self._buffer = ctypes.create_string_buffer(RECEIVE_BYTES + INLINE_BYTES)
        self._key = 0
        self._long_call = ctypes.create_string_buffer(LONG_BYTES)
        self._long_key: Optional[int] = None
        self._broken = False
        # Until the server's device acknowledged the last Call. iWARP does not wait for that.
        self.send_seconds = 0.0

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
        self._key = self._register(self._buffer, verbs.IBV_ACCESS_LOCAL_WRITE).lkey
        _check(library.rdma_connect(self._endpoint, None))
        self._cleanup.callback(self._disconnect)

    def _register(self, buffer: "ctypes.Array[ctypes.c_char]", access: int) -> Any:
        library = self._library
        library.ibv_reg_mr.restype = ctypes.POINTER(verbs.Region)
        region = library.ibv_reg_mr(c_void_p(self._endpoint.contents.qp.contents.pd), buffer,
                                    c_size_t(len(buffer)), access)
        _check(not region)
        self._cleanup.callback(library.ibv_dereg_mr, region)
        return region.contents

    def _disconnect(self) -> None:
        with _interrupted_after(1):
            self._library.rdma_disconnect(self._endpoint)

    def _post(self, verb: Any, offset: int, length: int) -> None:
        element = verbs.Element(ctypes.addressof(self._buffer) + offset, length, self._key)
        request = verbs.WorkRequest(sg_list=ctypes.pointer(element), num_sge=1,
                                    opcode=verbs.IBV_WR_SEND)
        if error := verb(self._endpoint.contents.qp, byref(request), byref(c_void_p())):
            raise OSError(abs(error), os.strerror(abs(error)))

    def _await(self, context: verbs.Context, queue: int, if_late: OSError) -> int:
        """Returns the length of what was received."""
        completion, start = verbs.Completion(), time.monotonic()
        while not (count := context.poll_cq(queue, 1, byref(completion))):
            if (waited := time.monotonic() - start) > self._reply_seconds:
                raise if_late
            time.sleep(POLL_SECONDS if waited > SPIN_SECONDS else 0)
        if count < 0 or completion.status:
            raise BadReply(f"the connection failed (completion status {completion.status})")
        return int(completion.byte_len)

    def exchange(self, call: bytes) -> bytes:
        return self._exchange(call[:4] + words(_VERSION, 1, _RDMA_MSG) + _NO_CHUNKS + call)

    def exchange_long(self, call: bytes) -> bytes:
        """As a Long Call, which the server fetches with an RDMA Read."""
        if self._long_key is None:
            self._long_key = self._register(self._long_call, verbs.IBV_ACCESS_REMOTE_READ).rkey
        self._long_call.raw = call
        segment = words(self._long_key, len(call),
                        *divmod(ctypes.addressof(self._long_call), 1 << 32))
        return self._exchange(call[:4] + words(_VERSION, 1, _RDMA_NOMSG, 1, 0) + segment
                              + _NO_CHUNKS)

    def _exchange(self, message: bytes) -> bytes:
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
        late, start = f"within {self._reply_seconds:g} s", time.monotonic()
        self._post(context.post_send, RECEIVE_BYTES, len(message))
        self._await(context, pair.send_cq,
                    OSError(errno.ETIMEDOUT, f"the Call was not acknowledged {late}"))
        self.send_seconds = time.monotonic() - start
        length = self._await(context, pair.recv_cq,
                             Unanswered(errno.ETIMEDOUT, f"no Reply came {late}"))
        self._broken = False

        reply = Reader(self._buffer.raw[:length])
        reply.fixed(12)  # The XID, the version and the credits.
        if (kind := reply.word()) == _RDMA_ERROR:
            raise TransportError("the server's Reply is an RDMA_ERROR")
        if kind != _RDMA_MSG or reply.fixed(12) != _NO_CHUNKS:
            raise BadReply("the server's Reply is not inline")
        return reply.rest


@contextlib.contextmanager
def connection(local: Optional[str], remote: str, port: int,
               reply_seconds: float = REPLY_SECONDS) -> Iterator[Connection]:
    with contextlib.ExitStack() as cleanup:
        made = Connection(cleanup, reply_seconds)
        with _interrupted_after(CONNECT_SECONDS):
            made.connect(local, remote, port)
        yield made


@contextlib.contextmanager
def connected(local: Optional[str], remote: str, port: int) -> Iterator[Exchange]:
    with connection(local, remote, port) as made:
        yield made.exchange
