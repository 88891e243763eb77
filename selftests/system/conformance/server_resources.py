# SPDX-License-Identifier: GPL-2.0-only
"""What a client can get of the server's Receives and memory, and what it cannot."""

import re

from lib import budget
from lib.errors import check, wait_until
from peer import header as wire
from peer import memory, nfs3, nfs4, rpc
from peer.bench import check_refused, refusals
from peer.private_data import Offer
from peer.requester import FULL_GRANT
from peer.server_bench import SOURCE, run_server_tests
from peer.verbs import Refused
from peer.xdr import words
from system.support.case import SYSCTLS
from system.support.faults import module_objects, setting

VERSIONS = ("3",)
MIB = 1 << 20


def stop_receiving(link, credits):
    """With the most credits. The link must have as many Receives, which this uses up."""
    link.raise_grant(credits)
    link.connection.keep_receives_posted(0)
    grant = link.ping_at_once(credits)
    check(grant == credits, f"the grant is {grant}, and not the sysctl's {credits}")


def check_full_window(server, link):
    """While an error finds no Receive, no Read can start, so each Call keeps its buffer."""
    grant = FULL_GRANT
    name, file = server.new_file(link)
    data = SOURCE[:101]
    template = link.frame(nfs3.write(file, 0, data), data)
    before = refusals(server.case.server)
    stop_receiving(link, grant)
    link.send(wire.Header(0, version=2))

    messages = [nfs3.write(file, len(data) * index, data) for index in range(grant)]
    waiting = set(map(rpc.xid_of, messages))
    link.connection.burst(template.but(xid=rpc.xid_of(message), body=message[:len(template.body)])
                          for message in messages)
    link.connection.peer.catch_up()
    check(refusals(server.case.server) == before, f"a grant of {grant} lacked Receives")
    link.connection.keep_receives_posted(grant + 1)
    check(link.receive()[0].kind == wire.ERROR, "the Reads were not held up")
    while waiting:
        header, _ = link.receive()
        waiting.remove(header.xid)
        check(nfs3.count_written(header.body) == len(data), "a short WRITE")
    server.check_file(name, data * grant)


def test_receives_back_the_grant(server):
    check_full_window(server, server.connect(receives=FULL_GRANT))


def test_flood_of_bad_messages(server):
    link = server.connect(receives=FULL_GRANT)
    for _ in range(20):
        link.raise_grant(50)
        link.connection.burst(message for xid in range(25)
                              for message in (words(xid, 1, 1), wire.Header(xid, version=2)))
        for xid in range(25):
            header, _ = link.receive()
            check((header.xid, header.body) == (xid, words(wire.ERR_VERS, 1, 1)), f"got {header}")
    check_full_window(server, link)


def test_reply_cannot_be_written(server):
    link = server.connect()
    segment, = link.room(9000)
    link.connection.send_fatal(link.frame(nfs3.read(server.source, 0, 9000),
                                          writes=[[segment._replace(key=segment.key ^ 1)]]))
    check(not link.connection.events.messages, "a Reply came without its data")


def test_error_cannot_be_sent(server):
    link = server.connect(Offer(1024, receive=8), announce=b"")
    link.connection.send_fatal(wire.Header(rpc.new_xid(), version=2))
    check(link.connection.events.broken, "no error came that was too long for its Receive")


def test_no_stale_bytes(server):
    """Calls that claim more bytes than they bring, after one that has filled the same buffers."""
    link = server.connect(receives=FULL_GRANT)
    _, filler = server.new_file(link)
    name, file = server.new_file(link)
    link.raise_grant(FULL_GRANT)
    grant = FULL_GRANT
    # The server has up to 146 buffers, and uses them in turn.
    for _ in range(3):
        grant = link.ping_at_once(grant, SOURCE[:600])
    link.exchange(link.frame(nfs3.write(filler, 0, SOURCE), SOURCE))

    message = nfs3.write(file, 0, bytes(400))
    for long in (False, True):
        call = link.frame(words(rpc.new_xid()) + message[4:-300], long=long)
        check(link.exchange(call).message == rpc.reply(call.xid, status=rpc.GARBAGE_ARGS),
              "a truncated WRITE was run")
    call = link.frame(message, bytes(400))
    (position, segment), = call.reads
    for length in (1, 100, 396):
        link.expect_error(call.but(reads=[(position, segment.resized(length))]))
    server.check_file(name, b"")


def test_nothing_but_the_reply(server):
    """However much room is on offer, and whatever the server has just sent."""
    link = server.connect()
    first = SOURCE[1:1 + nfs4.filling_a_page()]
    for count in (30_000, 4999, 1):
        call = nfs4.compound(nfs4.putfh(server.source), nfs4.read(1, len(first)),
                             nfs4.read(2, count))
        reply = link.exchange(link.frame(call, writes=[link.room(40_000)],
                                         reply=link.room(40_000)))
        check(reply.placed == [first] and reply.message == nfs4.reply(
            call, nfs4.done(nfs4.PUTFH), nfs4.was_read(first),
            nfs4.was_read(SOURCE[2:2 + count], inline=True)), f"other bytes came: {reply.header}")


def test_exposes_no_memory(server):
    link = server.connect()
    _, file = server.new_file(link)
    link.exchange(link.frame(nfs3.write(file, 0, SOURCE), SOURCE))
    objects = module_objects(server.case.server)
    check(objects and not any(re.search(r" mrn |unsafe_global_rkey", line) for line in objects),
          f"the server has memory registered: {objects}")
    check_refused(link.connection, wire.Segment(0, 8, 0), "write")


def test_memory_bound(server):
    """The worst that we know: stall the Send Queue, then ask for the most of each resource."""
    case, host = server.case, server.case.server
    credits = 16 if case.short else 32
    # Buffers of 8 KiB could not be told from the packets that soft-RoCE keeps resending.
    with (setting(host, f"{SYSCTLS}/svc_rdma/max_requests", credits),
          setting(host, f"{SYSCTLS}/svc_rdma/max_req_size", 4096)):
        link = server.connect(receives=credits)
    name, file = server.new_file(link)
    block = host.number(f"cd {case.on_server}; truncate -s 1G {name}; "
                        "cat /proc/fs/nfsd/max_block_size")
    chunk = link.room(block)
    stop_receiving(link, credits)

    def send_read():
        # A second READ makes nfsd copy, where it would otherwise lend the page cache.
        link.send(link.frame(nfs4.compound(nfs4.putfh(file), nfs4.read(0, block - 8192),
                                           nfs4.read(0, 0)), writes=[chunk]))

    def send_long_call():
        link.send(wire.Header(rpc.new_xid(), kind=wire.NOMSG, reads=[(0, chunk[0])]))
        link.connection.peer.catch_up()

    before = memory.usage(host, "4k")
    # The pages that may wait for one client's data.
    share = budget.shares(host)["transfers"].limit // 8
    page_bound = 2 * credits * (block + 4096) + min(credits * (block + 4096), share)
    receive_bound = 2 * credits + 17
    buffer_bound = receive_bound + 2 * credits + 44
    for _ in range(2 * credits):
        send_read()
    for _ in range(credits):
        send_long_call()
    wait_until(lambda: memory.usage(host, "4k").pages - before.pages > 0.9 * page_bound,
               "the server to hold nearly all that it may")
    server.bystander.check_progress()
    for _ in range(credits):
        send_long_call()
    held = memory.usage(host, "4k") - before

    accepted = 2 * credits
    try:
        while accepted <= receive_bound:
            send_long_call()
            accepted += 1
    except Refused as refusal:
        check("RNR" in str(refusal), f"the connection ended early: {refusal}")
    case.note(f"{credits} credits: {held.pages / MIB:.1f} of {page_bound / MIB:.1f} MiB in pages, "
              f"{held.buffers} more of {buffer_bound} buffers, {accepted} of {receive_bound} Calls")
    check(held.pages <= page_bound + memory.NOISE and held.buffers <= buffer_bound
          and accepted <= receive_bound, "the server holds more than its bound")
    link.connection.close()
    wait_until(lambda: memory.usage(host, "4k").pages - before.pages < memory.NOISE,
               "the server to free the pages")


def run(case):
    return run_server_tests(case, globals())
