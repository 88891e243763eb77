# SPDX-License-Identifier: GPL-2.0-only
"""What the client does about a Reply that is wrong, or an error."""

from lib.errors import check
from peer import header as wire
from peer import nfs3, rpc
from peer.client_bench import LINK_TARGET, LISTING, SOURCE, run_client_tests
from peer.header import Segment
from peer.xdr import words

VERSIONS = ("3",)
NOWHERE = Segment(0x1234, 8, 0x10000)


def denial(call):
    """A valid Reply that would fail the system call."""
    xid = call.header.xid
    return wire.Header(xid, rpc.reply(xid, words(nfs3.ERR_ACCES, 0)))


def check_dropped(client, spoil):
    """The Call takes the good Reply that follows the spoilt ones, and the client sends nothing."""
    task, call = client.hold_ping()
    for message in spoil(denial(call)):
        client.send(message)
    client.answer(call)
    client.finish(task)


def check_failed(client, task):
    """For good: the peer fails on a Call that comes again."""
    client.finish(task, outcome="EIO")
    client.ping()


def test_unspoilt_denial_counts(client):
    task, call = client.hold_ping()
    client.send(denial(call))
    client.finish(task, outcome="EACCES")


def test_short_message(client):
    check_dropped(client, lambda reply: (reply.encode()[:length] for length in range(28)))


def test_bad_header(client):
    check_dropped(client, lambda reply: (
        reply.but(version=0), reply.but(version=2), reply.but(kind=5), reply.but(body=b""),
        reply.but(kind=wire.NOMSG, body=b""), reply.but(reads=[(8, NOWHERE)]),
        reply.but(body=words(reply.xid ^ 1) + reply.body[4:]),
        reply.but(kind=wire.NOMSG, body=b"", reply=[NOWHERE]),
        reply.encode()[:16] + words(0, 2, 0) + reply.body))


def test_huge_segment_counts(client):
    check_dropped(client, lambda reply: (
        reply.encode()[:16] + before + words(1, count) + NOWHERE.encode() + after + reply.body
        for count in (2**28, 2**28 + 1, 2**32 - 1)
        for before, after in ((words(0), words(0, 0)), (words(0, 0), b""))))


def test_rdma_msgp(client):
    check_dropped(client, lambda reply: [reply.but(kind=wire.MSGP)])


def test_rdma_done(client):
    check_dropped(client, lambda reply: [reply.but(kind=wire.DONE),
                                         reply.but(kind=wire.DONE).encode()[:16]])


def test_undecodable_error(client):
    check_dropped(client, lambda reply: (
        wire.error(reply.xid, 9), wire.error(reply.xid, 9).encode() + bytes(16),
        wire.error(reply.xid).encode()[:16], wire.error(reply.xid, wire.ERR_VERS).encode()[:24]))


def test_callback_without_a_backchannel(client):
    callback = rpc.call(0x40000000, 1, 0, credential=rpc.AUTH_NONE)
    check_dropped(client, lambda reply: [reply.but(body=words(reply.xid) + callback[4:]),
                                         wire.Header(rpc.xid_of(callback), callback)])


def test_error_fails_one_rpc(client):
    for code in (wire.ERR_CHUNK, wire.ERR_VERS):
        task, call = client.hold_read(9000)
        client.send(wire.error(call.header.xid, code))
        check_failed(client, task)
    check(client.do("read", client.path("source"), 0, 9000) == SOURCE[:9000], "wrong data")


def test_lengths_beyond_the_offer(client):
    task, call = client.hold_read(9000)
    chunk, = call.header.writes
    *first, last = chunk
    for echo in ([*first, last.resized(last.length + 1)], [*first, last.resized(2**32 - 1)],
                 [*chunk, last], [*first, last._replace(key=last.key ^ 1)]):
        client.send(denial(call).but(writes=[echo]))
    client.send(denial(call).but(writes=[chunk, chunk]))
    client.answer(call)
    client.finish(task)
    check(task.result == SOURCE[:9000], "wrong data")

    task, call = client.hold_listing()
    for extra in (1, 2**31):
        echo = [segment.resized(segment.length + extra) for segment in call.header.reply]
        client.send(wire.Header(call.header.xid, kind=wire.NOMSG, reply=echo))
    client.answer(call)
    client.finish(task)
    check(task.result.decode().split() == LISTING, "wrong names")


def test_short_read_at_end_of_file(client):
    for left in (1, 4, 4099, 0):
        offset = len(SOURCE) - left
        check(client.do("read", client.path("source"), offset, 9000) == SOURCE[offset:],
              f"wrong data with {left} bytes left")


def test_either_echo_of_an_unused_chunk(client):
    for keep_segments in (True, False):
        task, call = client.hold_read(9000)
        echo = wire.filled(call.header.writes[0], 0) if keep_segments else []
        client.send(denial(call).but(writes=[echo]))
        client.finish(task, outcome="EACCES")


def test_unused_chunk_was_written_to(client):
    task = client.user.start("readlink", client.path("link"))
    call = client.take(nfs3.READLINK)
    client.place(call.header.reply, b"?" * wire.length_of(call.header.reply))
    client.answer(call)
    client.finish(task)
    check(task.result == LINK_TARGET, f"the target is {task.result}")

    task, call = client.hold_read(9000, len(SOURCE))
    client.place(call.header.writes[0], b"?" * 9000)
    client.answer(call)
    client.finish(task)
    check(task.result == b"", f"read {len(task.result)} bytes after the end")


def test_eligible_result_sent_inline(client):
    """As FreeBSD does with a small one."""
    for left in (1, 1000, 3001):
        task, call = client.hold_read(9000, len(SOURCE) - left)
        client.send(wire.Header(call.header.xid, client.relay.reply_to(call.message),
                                writes=[wire.filled(call.header.writes[0], 0)]))
        client.finish(task)
        check(task.result == SOURCE[-left:], f"wrong data with {left} bytes left")


def test_last_pad_left_out(client):
    """As NFS-Ganesha does."""
    for count in (1, 702, 703):
        task, call = client.hold_read(count)
        client.send(client.prepare(call).encode()[:count % 4 - 4])
        client.finish(task)
        check(task.result == SOURCE[:count], f"wrong data in a READ of {count} bytes")


def test_ineligible_result_reduced(client):
    task, call = client.hold_listing()
    reply = client.relay.reply_to(call.message)
    client.send(wire.Header(call.header.xid, reply[:124],
                            writes=[client.place(call.header.reply, reply[124:])]))
    check_failed(client, task)


def run(case):
    return run_client_tests(case, globals())
