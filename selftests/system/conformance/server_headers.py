# SPDX-License-Identifier: GPL-2.0-only
"""What the server does about a header that is wrong."""

from lib.errors import check
from peer import header as wire
from peer import nfs3, rpc
from peer.header import Segment
from peer.server_bench import SOURCE, run_server_tests
from peer.xdr import words

VERSIONS = ("3",)
NOWHERE = Segment(0x1234, 8, 0x10000)


def null(**changes):
    message = nfs3.call(nfs3.NULL)
    return wire.Header(rpc.xid_of(message), message).but(**changes)


def test_grant_is_never_zero(server):
    link = server.connect()
    for request in (0, 1, 2**32 - 1):
        reply = link.exchange(null(credits=request))
        check(reply.header.credits >= 1 and not reply.header.has_chunks(), f"got {reply.header}")


def test_short_message(server):
    server.connect().expect_silence(*(null(version=version).encode()[:length]
                                      for version in (1, 2) for length in range(28)))


def test_unknown_version(server):
    link = server.connect()
    for version in (0, 2, 2**32 - 1):
        link.expect_error(null(version=version), wire.ERR_VERS, 1, 1)
    link.expect_error(null(version=2).encode()[:28], wire.ERR_VERS, 1, 1)


def test_unknown_type(server):
    link = server.connect()
    for kind in (5, 2**32 - 1):
        link.expect_error(null(kind=kind))


def test_no_rpc_message(server):
    link = server.connect()
    link.expect_error(null(body=b""))
    link.expect_error(null(kind=wire.NOMSG, body=b""))
    link.expect_error(null(kind=wire.NOMSG, body=b"", reply=[NOWHERE]))
    link.expect_error(null(kind=wire.NOMSG, body=b"", reads=[(40, NOWHERE)]))


def test_differing_xids(server):
    link = server.connect()
    for long in (False, True):
        link.expect_error(link.frame(nfs3.call(nfs3.NULL), long=long).but(xid=rpc.new_xid()))


def test_broken_lists(server):
    link = server.connect()
    whole = null(reads=[(8, NOWHERE)], writes=[[NOWHERE]], reply=[NOWHERE], body=b"").encode()
    for length in (*range(28, len(whole), 8), len(whole) - 1):
        link.expect_error(whole[:length])
    for flags in ((2, 0, 0), (0, 2, 0), (0, 0, 2)):
        call = null()
        link.expect_error(call.encode()[:16] + words(*flags) + call.body)


def test_bad_positions(server):
    link = server.connect()
    call = link.frame(nfs3.write(server.directory, 0, SOURCE[:99]), SOURCE[:99])
    (position, segment), = call.reads
    for wrong in (0, position - 2, position + 1, position + 4, 2**32 - 4):
        link.expect_error(call.but(reads=[(wrong, segment)]))
    link.expect_error(call.but(reads=[(position, segment), (position + 4, segment)]))


def test_huge_segment_counts(server):
    link = server.connect()
    for count in (2**28, 2**28 + 1, 2**32 - 1):
        chunk = words(1, count) + NOWHERE.encode()
        for lists in (words(0) + chunk + words(0, 0), words(0, 0) + chunk):
            call = null()
            link.expect_error(call.encode()[:16] + lists + call.body)


def test_rdma_msgp(server):
    server.connect().expect_error(null(kind=wire.MSGP))


def test_rdma_done(server):
    done = null(kind=wire.DONE)
    server.connect().expect_silence(done, done.encode()[:16])


def test_rdma_error(server):
    errors = [wire.error(rpc.new_xid(), code) for code in (wire.ERR_VERS, wire.ERR_CHUNK, 9)]
    server.connect().expect_silence(*errors, *(error.encode() + bytes(32) for error in errors))


def test_garbage_arguments(server):
    link = server.connect()
    call = nfs3.read(server.source, 0, 1)[:-4]
    check(link.call(call) == rpc.reply(rpc.xid_of(call), status=rpc.GARBAGE_ARGS), "a wrong Reply")


def run(case):
    return run_server_tests(case, globals())
