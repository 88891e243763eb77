# SPDX-License-Identifier: GPL-2.0-only
"""Calls and Replies of ONC RPC (RFC 5531), with AUTH_SYS."""

import os
import socket
from collections.abc import Callable

from ..system import Unavailable
from .errors import BadReply, NotServed, Refused
from .xdr import Reader, opaque, words

CONNECT_SECONDS = 6
# nfsd waits for up to 5 s for mountd to judge a new address.
REPLY_SECONDS = 10
AUTH_NONE, AUTH_SYS = 0, 1
NFS_PROGRAM = 100003
NEEDS_KERBEROS = "the server wants a stronger flavour than AUTH_SYS, such as Kerberos"
_CALL, _REPLY = 0, 1
_RPC_VERSION = 2
_MSG_DENIED = 1
_AUTH_ERROR = 1
_AUTH_TOOWEAK = 5
_PROG_UNAVAIL, _PROG_MISMATCH = 1, 2

# Sends a Call, and returns its Reply.
Exchange = Callable[[bytes], bytes]


def call(exchange: Exchange, program: int, version: int, procedure: int,
         arguments: bytes) -> Reader:
    xid = os.urandom(4)
    credential = (words(0) + opaque(os.fsencode(socket.gethostname()))
                  + words(os.geteuid(), os.getegid(), 0))
    reply = Reader(exchange(xid + words(_CALL, _RPC_VERSION, program, version, procedure, AUTH_SYS)
                            + opaque(credential) + words(AUTH_NONE, 0) + arguments))
    if reply.fixed(4) != xid or reply.word() != _REPLY:
        raise BadReply("the server's answer is no Reply to the Call")
    if reply.word() == _MSG_DENIED:
        if reply.word() != _AUTH_ERROR:
            raise BadReply("the server does not speak version 2 of RPC")
        if (why := reply.word()) == _AUTH_TOOWEAK:
            raise Unavailable(NEEDS_KERBEROS)
        raise Refused(f"the server denies RPCs from this address (auth_stat {why})")
    reply.word()
    reply.opaque()  # The verifier.
    status = reply.word()
    if status in (_PROG_UNAVAIL, _PROG_MISMATCH):
        raise NotServed(f"the server lacks version {version} of the RPC program {program}")
    if status:
        raise BadReply(f"the server did not run the Call (accept_stat {status})")
    return reply
