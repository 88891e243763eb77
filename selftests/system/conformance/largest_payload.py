# SPDX-License-Identifier: GPL-2.0-only
"""A READ and a WRITE of all that nfsd allows on this kernel, which the Linux client may not ask."""

import os

from lib.errors import check
from peer import nfs3
from peer.requester import split
from peer.server_bench import run_server_tests
from peer.xdr import opaque

VERSIONS = ("3",)


def test_read_and_write(server):
    size = server.case.server.number("cat /proc/fs/nfsd/max_block_size")
    link = server.connect()
    limits = nfs3.after_attributes(link.call(nfs3.call(nfs3.FSINFO, opaque(server.directory))))
    limits.expect(size, size)
    server.case.note(f"{size} bytes")

    name, file = server.new_file(link)
    data = os.urandom(size)
    # From the second byte of a page, so that both take one page more.
    reply = link.exchange(link.frame(nfs3.write(file, 1, data), data, segments=16))
    check(nfs3.count_written(reply.message) == size, "a short WRITE")
    server.check_file(name, b"\0" + data)
    reply = link.exchange(link.frame(nfs3.read(file, 1, size),
                                     writes=[link.room(*split(size, 16))]))
    check(nfs3.data_read(reply.restored()) == data, f"wrong data: {reply.header}")


def restart_nfsd(case, **settings):
    case.pair.stop_nfsd()
    case.pair.start_nfsd(**settings)
    case.pair.end_grace()


def run(case):
    # nfsd lowers this to the most that it can do.
    restart_nfsd(case, max_block_size=1 << 30)
    try:
        return run_server_tests(case, globals())
    finally:
        restart_nfsd(case)
