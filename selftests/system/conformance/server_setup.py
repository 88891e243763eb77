# SPDX-License-Identifier: GPL-2.0-only
"""What the server announces, and what it makes of a client's private data."""

import re

from lib.errors import check
from peer import header as wire
from peer import nfs3, nfs4, private_data
from peer.private_data import SMALLEST, Offer
from peer.server_bench import SOURCE, run_server_tests
from system.support.case import SYSCTLS

VERSIONS = ("3",)
# What a connection request on RoCE has left after rdma_cm's own header.
PRIVATE_DATA_ROOM = 56


def check_threshold(server, link, threshold):
    """A Reply of just that size comes inline, and one of a word more does not."""
    fitting = threshold - len(wire.Header(0, reply=[wire.Segment(0, 0, 0)]).encode())
    for size, kind in ((fitting, wire.MSG), (fitting + 4, wire.NOMSG)):
        count = size - nfs3.READ_REPLY_SIZE
        reply = link.exchange(link.frame(nfs3.read(server.source, 0, count), reply=link.room(size)))
        check(reply.header.kind == kind, f"a Reply of {size} bytes came as {reply.header}")
        check(nfs3.data_read(reply.message) == SOURCE[:count], "wrong data")
    return reply


def test_announces_its_sizes(server):
    """It offers to send no more than the client can receive."""
    size = server.case.server.number(f"cat {SYSCTLS}/svc_rdma/max_req_size")
    for receive in (3072, size, 2 * size):
        theirs = server.connect(Offer(receive=receive)).theirs
        check(theirs == Offer(min(size, receive), size, True), f"the server announces {theirs}")


def test_threshold_of_each_connection(server):
    for offer in (Offer(8192, 1024), Offer(1024, 3072), Offer(1024, 256 << 10)):
        link = server.connect(offer)
        check_threshold(server, link, min(offer.receive, link.theirs.send))


def test_accepts_full_messages(server):
    for announce in (b"", Offer(256 << 10, 1024).encode()):
        link = server.connect(SMALLEST, announce)
        name, file = server.new_file(link)
        size = link.theirs.receive if announce else 1024
        data = SOURCE[:size - wire.SHORT_HEADER - len(nfs3.write(file, 0, b""))]
        check(nfs3.count_written(link.call(nfs3.write(file, 0, data))) == len(data), "short WRITE")
        server.check_file(name, data)


def test_unusable_private_data(server):
    for announce in private_data.unusable(Offer(4096, 4096, True), PRIVATE_DATA_ROOM):
        check_threshold(server, server.connect(SMALLEST, announce), 1024)


def test_private_data_at_any_offset(server):
    offer = Offer(2048, 2048)
    for announce in private_data.unusual(offer, PRIVATE_DATA_ROOM):
        check_threshold(server, server.connect(offer, announce), 2048)


def test_ignores_reserved_bits(server):
    offer = Offer(2048, 2048)
    check_threshold(server, server.connect(offer, offer.encode(reserved=0x7f)), 2048)


def test_invalidates_only_if_asked(server):
    for asked in (False, True):
        reply = check_threshold(server, server.connect(Offer(invalidation=asked)), 4096)
        check((reply.invalidated is not None) == asked, f"R is {asked}: {reply.invalidated}")


def test_invalidates_a_key_of_the_call(server):
    link = server.connect(Offer(invalidation=True))
    shared_pad = link.room(4)
    for count in (1001, 2002, 3003):
        own = link.room(count)
        reply = link.exchange(link.frame(nfs3.read(server.source, 0, count),
                                         writes=[own + shared_pad]))
        check(reply.invalidated == own[0].key, f"{reply.invalidated} is not the key of {own}")
    reply = link.exchange(link.frame(nfs3.call(nfs3.NULL)))
    check(reply.invalidated is None, "a Call without keys had one invalidated")


def test_nfs4_on_a_reliable_connection(server):
    """The bench connects to port 20049 of an IP address."""
    call = nfs4.compound(nfs4.putfh(server.source))
    check(server.connect().call(call) == nfs4.reply(call, nfs4.done(nfs4.PUTFH)), "a wrong Reply")
    for listing in server.case.pair.on_both(lambda host: host.run("rdma resource show qp")):
        types = set(re.findall(r" type (\w+) ", listing))
        check(types == {"GSI", "RC"}, f"queue pairs: {listing}")


def run(case):
    return run_server_tests(case, globals())
