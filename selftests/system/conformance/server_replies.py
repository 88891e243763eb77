# SPDX-License-Identifier: GPL-2.0-only
"""Which bytes of a Reply the server puts where. The peer checks each echo and all its memory."""

import itertools

from lib.errors import check
from peer import header as wire
from peer import nfs3, nfs4, rpc
from peer.nfs4 import PUTFH, done, putfh, was_read
from peer.private_data import Offer
from peer.server_bench import LINK_TARGET, SOURCE, run_server_tests
from peer.session import Session, after_sequence
from peer.xdr import words

VERSIONS = ("3",)
FIRST = nfs4.filling_a_page()


def check_compound(link, steps, writes, placed, status=0):
    """Each step is an operation and its result as it should come inline."""
    call = nfs4.compound(*(operation for operation, _ in steps))
    reply = link.exchange(link.frame(call, writes=writes))
    check(reply.message == nfs4.reply(call, *(result for _, result in steps), status=status),
          f"wrong inline bytes: {reply.message.hex(' ', -4)}")
    check(reply.placed == placed, f"wrong bytes in the chunks of {reply.header}")


def at(handle):
    return putfh(handle), done(PUTFH)


def reading(count, inline=False):
    return nfs4.read(0, count), was_read(SOURCE[:count], inline=inline)


def test_write_chunk(server):
    link = server.connect()
    for offset, count in ((0, 1), (4093, 4002), (1, 10_003), (4095, 12_000)):
        reply = link.exchange(link.frame(nfs3.read(server.source, offset, count),
                                         writes=[link.room(4001, 0, 4001, 4001, 4001)]))
        check(reply.placed == [SOURCE[offset:offset + count]], f"wrong data: {reply.header}")
        check(nfs3.data_read(reply.restored()) == reply.placed[0], "the rest does not suit it")


def test_no_room_needed_for_the_pad(server):
    link = server.connect()
    check_compound(link, [at(server.source), reading(1001), at(server.directory)],
                   [link.room(1001)], [SOURCE[:1001]])


def test_write_chunk_too_small(server):
    link = server.connect()
    chunk = link.room(500, 500)
    link.expect_error(link.frame(nfs3.read(server.source, 0, 1001), writes=[chunk]))
    link.written(chunk, wire.filled(chunk, 0))


def test_read_at_end_of_file(server):
    link = server.connect()
    for left in (5, 0):
        offset = len(SOURCE) - left
        reply = link.exchange(link.frame(nfs3.read(server.source, offset, 9000),
                                         writes=[link.room(4, 8996)]))
        check(reply.placed == [SOURCE[offset:]] == [nfs3.data_read(reply.restored())], "wrong data")


def test_readlink(server):
    link = server.connect()
    reply = link.exchange(link.frame(nfs3.readlink(server.link), writes=[link.room(4096)]))
    check(reply.placed == [LINK_TARGET] == [nfs3.after_attributes(reply.restored()).opaque()],
          f"a wrong target: {reply.header}")


def test_chunks_pair_in_order(server):
    link = server.connect()
    first = nfs4.filling_a_page(between=32)
    check_compound(
        link, [at(server.source), reading(first), reading(0), reading(5001), at(server.link),
               (words(nfs4.READLINK), done(nfs4.READLINK) + words(len(LINK_TARGET)))],
        [link.room(6000) for _ in range(4)], [SOURCE[:first], b"", SOURCE[:5001], LINK_TARGET])


def test_leftover_chunk(server):
    link = server.connect()
    check_compound(link, [at(server.source), reading(7)], [link.room(99), link.room(50, 50)],
                   [SOURCE[:7], b""])


def test_no_chunk_left(server):
    link = server.connect()
    check_compound(link, [at(server.source), reading(FIRST), reading(1002, inline=True)],
                   [link.room(5000)], [SOURCE[:FIRST]])


def test_second_read_off_a_page(server):
    """nfsd 6.12 reads it into the wrong page, and would send what the right one held before."""
    link = server.connect(Offer(receive=8192))
    refused = 0
    for first, second, chunks in itertools.product((1001, 4096, 5001), (102, 9002), range(3)):
        data = SOURCE[:first], SOURCE[20_000:20_000 + second]
        call = nfs4.compound(putfh(server.source), nfs4.read(0, first), nfs4.read(20_000, second))
        reply = link.attempt(link.frame(call, writes=[link.room(10_000) for _ in range(chunks)],
                                        reply=link.room(16_000)))
        refused += not reply
        results = (was_read(item, inline=index >= chunks) for index, item in enumerate(data))
        check(not reply or (reply.placed == list(data[:chunks])
                            and reply.message == nfs4.reply(call, done(PUTFH), *results)),
              f"other bytes came for READs of {first} and {second}, with {chunks} Write chunks")
    server.case.note(f"{refused} were refused")


def test_empty_chunk(server):
    link = server.connect(Offer(receive=8192))
    check_compound(link, [at(server.source), reading(FIRST, inline=True), reading(1002)],
                   [[], link.room(2000)], [b"", SOURCE[:1002]])
    rpc.results(link.exchange(link.frame(nfs3.call(nfs3.NULL), reply=[])).message).end()


def test_result_without_data(server):
    link = server.connect()
    check_compound(link, [at(server.directory),
                          (nfs4.read(0, 99), words(nfs4.READ, nfs4.ERR_ISDIR))],
                   [link.room(50, 50)], [b""], nfs4.ERR_ISDIR)


def test_ineligible_result(server):
    link = server.connect()
    reply = link.exchange(link.frame(nfs3.readdir(server.listing, 3000), writes=[link.room(3000)]))
    check(reply.placed == [b""] and b"n" * 199 in reply.message, f"READDIR: {reply.header}")


def test_read_plus_leaves_its_chunk_to_read(server):
    link = server.connect(Offer(receive=8192))
    session = Session(link, back_channel=False)
    reply = link.exchange(link.frame(
        session.compound(putfh(server.source), nfs4.read(0, FIRST, nfs4.READ_PLUS),
                         nfs4.read(0, 1002), minor=2), writes=[link.room(5000)]))
    session.destroy()
    check(reply.placed == [SOURCE[:1002]], f"the chunk is not READ's: {reply.header}")
    reader = after_sequence(reply.message)
    reader.expect(PUTFH, 0, nfs4.READ_PLUS, 0, 0, 1, 0, 0, 0)
    check(reader.opaque() == SOURCE[:FIRST] and reader.rest == was_read(SOURCE[:1002]),
          "wrong data")


def test_long_reply(server):
    link = server.connect()
    reply = link.exchange(link.frame(nfs3.read(server.source, 1, 20_001),
                                     reply=link.room(*[1501] * 16)))
    check(nfs3.data_read(reply.message) == SOURCE[1:20_002], f"wrong data: {reply.header}")


def test_unused_reply_chunk(server):
    link = server.connect()
    reply = link.exchange(link.frame(nfs3.read(server.source, 0, 9), reply=link.room(99, 9999)))
    check(nfs3.data_read(reply.header.body) == SOURCE[:9], f"wrong data: {reply.header}")


def test_reply_chunk_too_small(server):
    link = server.connect()
    size = nfs3.READ_REPLY_SIZE + 9000
    chunk = link.room(size - 4)
    for offered in (chunk, None):
        link.expect_error(link.frame(nfs3.read(server.source, 0, 9000), reply=offered))
    link.written(chunk, wire.filled(chunk, 0))
    reply = link.exchange(link.frame(nfs3.read(server.source, 0, 9000), reply=link.room(size)))
    check(nfs3.data_read(reply.message) == SOURCE[:9000], f"wrong data: {reply.header}")


def run(case):
    return run_server_tests(case, globals())
