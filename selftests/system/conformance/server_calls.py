# SPDX-License-Identifier: GPL-2.0-only
"""The server puts together every legal form of Call, and runs no other."""

import itertools

from lib.errors import check
from peer import header as wire
from peer import nfs3, nfs4, rpc
from peer.private_data import SMALLEST, Offer
from peer.server_bench import LINK_TARGET, SOURCE, run_server_tests
from peer.xdr import opaque, words

VERSIONS = ("3",)


def check_link(server, name, target):
    found = server.case.server.run(f"readlink -n {server.case.on_server}/{name}")
    check(found == target.decode(), f"{name} points to {found}")


def test_read_chunk_with_and_without_pad(server):
    link = server.connect()
    name, file = server.new_file(link)
    offset = 0
    for size, with_pad in itertools.product((1, 4098, 5003, 5004), (False, True)):
        data = SOURCE[offset:offset + size]
        call = link.frame(nfs3.write(file, offset, data), data, with_pad=with_pad)
        check(nfs3.count_written(link.exchange(call).message) == size, "a short WRITE")
        offset += size
    server.check_file(name, SOURCE[:offset])


def test_symlink_target_in_read_chunk(server):
    link = server.connect()
    call = link.frame(nfs3.symlink(server.directory, "made", LINK_TARGET), LINK_TARGET)
    nfs3.results(link.exchange(call).message)
    check_link(server, "made", LINK_TARGET)


def test_two_read_chunks(server):
    """With inline bytes between them and after them, which shift if a pad is wrong."""
    link = server.connect()
    data = SOURCE[:5001]
    for with_pad, long in itertools.product((False, True), repeat=2):
        name, file = server.new_file(link)
        message = nfs4.compound(nfs4.putfh(file), nfs4.write(0, data), nfs4.putfh(server.directory),
                                nfs4.create_link(f"{name}.link", LINK_TARGET))
        call = link.frame(message, data, LINK_TARGET, with_pad=with_pad, long=long, segments=3)
        nfs4.results(link.exchange(call).message)
        server.check_file(name, data)
        check_link(server, f"{name}.link", LINK_TARGET)


def test_long_call(server):
    link = server.connect()
    name, file = server.new_file(link)
    call = link.frame(nfs3.write(file, 0, SOURCE), long=True, segments=16)
    check(nfs3.count_written(link.exchange(call).message) == len(SOURCE), "a short WRITE")
    server.check_file(name, SOURCE)


def check_combination(server, link, file, offset, reads, writes, reply, long=False, segments=1):
    """A WRITE and two READs. The second is large enough to need a Reply chunk if there is one."""
    data, first, second = (SOURCE[offset:offset + size] for size in (
        1001, nfs4.filling_a_page(), 9002 if reply else 102))
    message = nfs4.compound(nfs4.putfh(file), nfs4.write(offset, data), nfs4.putfh(server.source),
                            nfs4.read(offset, len(first)), nfs4.read(offset, len(second)))
    room = [16_000 // segments] * segments
    answer = link.exchange(link.frame(
        message, *[data] * reads, long=long, segments=segments,
        writes=[link.room(*room)] if writes else [], reply=link.room(*room) if reply else None))
    verifier = answer.message[60:68]
    check(answer.message == nfs4.reply(
        message, nfs4.done(nfs4.PUTFH), nfs4.done(nfs4.WRITE) + words(len(data), 2) + verifier,
        nfs4.done(nfs4.PUTFH), nfs4.was_read(first, inline=not writes),
        nfs4.was_read(second, inline=True)), f"a wrong Reply with {answer.header}")
    check(answer.placed == [first] * writes, f"wrong data with {answer.header}")


def test_eight_combinations(server):
    link = server.connect(Offer(receive=8192))
    name, file = server.new_file(link)
    for index, lists in enumerate(itertools.product((False, True), repeat=3)):
        check_combination(server, link, file, 1001 * index, *lists)
    server.check_file(name, SOURCE[:8 * 1001])


def test_most_that_nfs_requires(server):
    link = server.connect()
    name, file = server.new_file(link)
    check_combination(server, link, file, 0, True, True, True, long=True, segments=16)
    server.check_file(name, SOURCE[:1001])


def test_too_many_chunks(server):
    link = server.connect(Offer(4096, 1024))
    chunk = link.room(8)
    link.expect_error(link.frame(nfs3.call(nfs3.NULL), writes=[chunk] * 17))
    # The echo would not fit the threshold.
    link.expect_error(link.frame(nfs3.call(nfs3.NULL), writes=[chunk * 64]))
    items = [bytes([byte]) * 8 for byte in range(17)]
    writes = (nfs4.write(0, item) for item in items)
    link.expect_error(link.frame(nfs4.compound(nfs4.putfh(server.directory), *writes), *items))


def test_ineligible_argument(server):
    link = server.connect()
    directory, name = server.directory, b"never"
    for long, (message, item) in itertools.product((False, True), (
            (nfs3.create(directory, "never"), name),
            (nfs3.lookup(directory, "never"), name),
            (nfs3.symlink(directory, "never", LINK_TARGET), name),
            (nfs3.symlink(directory, "never", LINK_TARGET), rpc.AUTH_SYS[8:]),
            (nfs3.write(directory, 0, name), directory),
            (nfs4.compound(nfs4.putfh(directory), nfs4.create_link("never", LINK_TARGET)), name),
            (nfs4.compound(nfs4.putfh(directory), tag=name), name))):
        link.expect_error(link.frame(message, item, long=long))
    server.case.server.run(f"cd {server.case.on_server}; ! ls -d never")


def test_any_nfs4_opaque_from_a_client_without_private_data(server):
    """illumos reduces more than the RFC allows."""
    link = server.connect(SMALLEST, announce=b"")
    message = nfs4.compound(nfs4.putfh(server.directory), nfs4.create_link("reduced", b"target"))
    nfs4.results(link.exchange(link.frame(message, b"reduced")).message)
    check_link(server, "reduced", b"target")


def test_count_moved_with_its_item(server):
    link = server.connect()
    name, file = server.new_file(link)
    message, item = nfs3.write(file, 0, SOURCE[:100]), opaque(SOURCE[:100])
    position = len(message) - len(item)
    link.expect_error(wire.Header(rpc.xid_of(message), message[:position],
                                  reads=link.read_chunk(position, item)))
    server.check_file(name, b"")


def test_read_segments_around_the_limit(server):
    link = server.connect()
    limit = server.case.server.number(
        "echo $(($(cat /proc/fs/nfsd/max_block_size) + $(getconf PAGESIZE)))")
    start, rest = link.room(4096, limit)
    for total in (limit - 1, limit, limit + 1):
        message = nfs3.call(nfs3.NULL)
        link.connection.store(start.address, message)
        call = wire.Header(rpc.xid_of(message), kind=wire.NOMSG,
                           reads=[(0, start), (0, rest.resized(total - start.length))])
        if total > limit:
            link.expect_error(call)
        else:
            rpc.results(link.exchange(call).message).end()
    for lengths in ((2**31, 2**31), (2**32 - 1, 101)):
        link.expect_error(call.but(reads=[(0, start), *((0, rest.resized(n)) for n in lengths)]))


def run(case):
    return run_server_tests(case, globals())
