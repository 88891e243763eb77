# SPDX-License-Identifier: GPL-2.0-only
"""What the server blames when the scripted peer is a client that breaks the rules."""

import time

from peer import header as wire
from peer import nfs3, nfs4, rpc
from peer.private_data import SMALLEST, Offer
from peer.server_bench import SOURCE, run_server_tests
from system.support.causes import blames

VERSIONS = ("3",)
PAIRINGS = ("ours/ours",)
FIRST_CALL_SECONDS = 60


def check_refused(server, link, call, cause, words):
    with blames(server.case.server, cause, words):
        link.expect_error(call)


def test_xids_differ(server):
    link = server.connect()
    call = link.frame(nfs3.call(nfs3.NULL), long=True).but(xid=rpc.new_xid())
    check_refused(server, link, call, "malformed_message", "the peer's software")


def test_chunk_at_a_wrong_position(server):
    link = server.connect()
    call = link.frame(nfs3.write(server.directory, 0, SOURCE[:99]), SOURCE[:99])
    (position, segment), = call.reads
    check_refused(server, link, call.but(reads=[(position + 4, segment)]), "chunks_unusable",
                  "inconsistent")


def test_two_writes(server):
    link = server.connect()
    items = SOURCE[:1001], SOURCE[1001:6002]
    message = nfs4.compound(nfs4.putfh(server.new_file(link)[1]),
                            *map(nfs4.write, (0, 1001), items))
    check_refused(server, link, link.frame(message, *items), "misplaced_write", "one WRITE in each")


def test_two_reads(server):
    link = server.connect()
    message = nfs4.compound(nfs4.putfh(server.source), nfs4.read(0, 1001), nfs4.read(20_000, 9002))
    check_refused(server, link, link.frame(message, reply=link.room(16_000)), "misplaced_read",
                  "one READ in each")


def test_no_room_for_the_reply(server):
    link = server.connect()
    check_refused(server, link, link.frame(nfs3.read(server.source, 0, 9000)), "reply_too_large",
                  "did not fit")


def test_receives_are_smaller_than_announced(server):
    link = server.connect(Offer(1024, receive=8), announce=b"")
    with blames(server.case.server, "work_request_failed", "beyond the inline size"):
        link.connection.send_fatal(wire.Header(rpc.new_xid(), version=2))


def test_silent_and_deaf_clients(server):
    """Together, since each takes long."""
    host = server.case.server
    with blames(host, "no_first_call", "sent nothing for 60 s"):
        end = time.monotonic() + FIRST_CALL_SECONDS
        server.connect()
        with blames(host, "peer_stalled", "took no message for 30 s"):
            deaf = server.connect(SMALLEST, receives=0)
            deaf.send(deaf.frame(nfs3.read(server.source, 0, 9000), writes=[deaf.room(9000)]))
            time.sleep(30)
        time.sleep(max(0, end - time.monotonic()))


def run(case):
    return run_server_tests(case, globals())
