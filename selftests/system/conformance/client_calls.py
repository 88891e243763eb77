# SPDX-License-Identifier: GPL-2.0-only
"""Which chunks the client offers. The peer also holds each Call to the rules for all of them."""

import struct

from lib.errors import check
from peer import header as wire
from peer import nfs3
from peer.bench import check_file
from peer.client_bench import LINK_TARGET, LISTING, SOURCE, run_client_tests
from peer.private_data import SMALLEST
from peer.xdr import opaque, words

VERSIONS = ("3",)
ACL = "system.posix_acl_access"
GETACL, SETACL = 1, 2


def acl_for(users):
    """As Linux passes it in an extended attribute."""
    nobody = 2**32 - 1
    entries = [(1, 6, nobody), *((2, 4, 1000 + user) for user in range(users)), (4, 4, nobody),
               (16, 4, nobody), (32, 4, nobody)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)


def check_item_in_read_chunk(call, item):
    """The count stays inline and ends it; the pad is in neither place."""
    header = call.header
    check(header.body.endswith(words(len(item))) and call.message.endswith(opaque(item))
          and {position for position, _ in header.reads} == {len(header.body)}
          and sum(segment.length for _, segment in header.reads) == len(item), f"sent {header}")


def test_write_data_in_read_chunk(client):
    for size in (5001, 5002, 5003, 40_000):
        client.do("write", client.path("written"), SOURCE[:size])
        check_item_in_read_chunk(client.last_call(nfs3.WRITE), SOURCE[:size])
    check_file(client.case, "written", SOURCE[:size])


def test_symlink_target_in_read_chunk(client):
    client.start_over(SMALLEST)
    client.do("symlink", client.path("made"), LINK_TARGET)
    check_item_in_read_chunk(client.last_call(nfs3.SYMLINK), LINK_TARGET)


def test_ineligible_argument_makes_a_long_call(client):
    client.start_over(SMALLEST)
    client.do("setxattr", client.path("source"), ACL, acl_for(100))
    header = client.last_call(SETACL).header
    check(header.kind == wire.NOMSG, f"sent {header}")
    users = client.case.server.number(
        f"getfacl -n {client.case.on_server}/source | grep -c '^user:1'")
    check(users == 100, f"the server's ACL has {users} users")


def test_ineligible_result_gets_a_reply_chunk(client):
    client.start_over(SMALLEST)
    check(client.do("listdir", client.path("listing")).decode().split() == LISTING, "wrong names")
    check(client.do("readlink", client.path("link")) == LINK_TARGET, "a wrong target")
    for call in client.calls:
        if call.rpc.procedure in (nfs3.READDIR, nfs3.READDIRPLUS):
            check(call.header.reply and not call.header.writes, f"sent {call.header}")


def test_write_chunk_holds_the_largest_result(client):
    for count in (5001, 1 << 20):
        task, call = client.hold_read(count)
        asked = int.from_bytes(call.message[-4:], "big")
        check([asked] == [count] == list(map(wire.length_of, call.header.writes)),
              f"a READ of {asked} bytes has {call.header}")
        client.answer(call)
        client.finish(task)
        check(task.result == SOURCE[:count], "wrong data")


def test_sizes_around_the_threshold(client):
    """The peer fails on a Call that is too long, and on a Reply for which it has no room."""
    client.start_over(SMALLEST)
    client.do("write", client.path("edge"), b"x")
    write_overhead = len(client.last_call(nfs3.WRITE).message) - 4
    for step in (-4, 0, 1, 4):
        count = 1024 - wire.SHORT_HEADER - nfs3.READ_REPLY_SIZE + step
        check(client.do("read", client.path("source"), 0, count) == SOURCE[:count], "wrong data")
        count = 1024 - wire.SHORT_HEADER - write_overhead + step
        client.do("write", client.path("edge"), SOURCE[:count])
    check_file(client.case, "edge", SOURCE[:count])


def test_inline_reply_into_lazy_pages(client):
    """sunrpc leaves it to the transport to allocate the pages for the result of GETACL."""
    client.case.server.run(f"cd {client.case.on_server}; : >acl; "
                           f"setfattr -n {ACL} -v 0x{acl_for(100).hex()} acl")
    task = client.user.start("getxattr", client.path("acl"), ACL)
    while (call := client.take(GETACL)).rpc.program != nfs3.ACL_PROGRAM:
        client.answer(call)
    reply = client.prepare(call)
    check(reply.kind == wire.MSG, f"the Reply is not inline: {reply}")
    client.send(reply)
    client.finish(task)
    check(task.result == acl_for(100), "a wrong ACL")


def run(case):
    return run_client_tests(case, globals())
