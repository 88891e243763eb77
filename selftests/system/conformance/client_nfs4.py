# SPDX-License-Identifier: GPL-2.0-only
"""The client on an NFSv4.1 mount of the peer: callbacks, and what differs from NFSv3."""

from lib.errors import check
from peer import header as wire
from peer import memory, nfs4, rpc
from peer.bench import refusals
from peer.client_bench import SOURCE, run_client_tests
from peer.header import Segment
from peer.private_data import SMALLEST, Offer
from peer.verbs import Refused
from peer.xdr import Reader, opaque, words
from system.support.case import SYSCTLS
from system.support.faults import setting

# Of the ordinary mount.
VERSIONS = ("3",)
NOWHERE = Segment(0x1234, 8, 0x10000)
STATFS = words(nfs4.GETATTR)


def callback(xid=None, size=0):
    """CB_NULL, filled up to that size."""
    message = rpc.call(nfs4.CALLBACK_PROGRAM, 1, 0, credential=rpc.AUTH_NONE)
    xid = rpc.xid_of(message) if xid is None else xid
    return wire.Header(xid, (words(xid) + message[4:]).ljust(size - wire.SHORT_HEADER, b"\0"))


def check_answered(client, *callbacks):
    """Returns the grant."""
    client.connection.burst(callbacks)
    answers = {answer.xid: answer for answer in (client.take_callback_answer() for _ in callbacks)}
    for call in callbacks:
        answer = answers[call.xid]
        check(answer.body == rpc.reply(call.xid) and not answer.has_chunks(), f"got {answer}")
    return answer.credits


def hold_statfs(client):
    return client.start_ping(), client.take(nfs4.COMPOUND, STATFS)


def test_callback_with_the_xid_of_a_call(client):
    task, call = hold_statfs(client)
    check_answered(client, callback(call.header.xid))
    client.answer(call)
    client.finish(task)


def test_callback_has_credits_of_its_own(client):
    """It is answered while Calls wait for a credit, and its request is not a grant."""
    client.grant = 1
    client.ping()
    tasks = [client.start_ping() for _ in range(3)]
    held = client.take_exactly(1)
    check_answered(client, callback().but(credits=2**32 - 1))
    client.take_exactly(0)
    client.answer(*held)
    client.finish(*tasks)


def test_callbacks_have_receives_on_each_connection(client):
    for offer in (SMALLEST, Offer()):
        client.start_over(offer, receives=20)
        task, call = hold_statfs(client)
        before = refusals(client.case.client)
        grant = check_answered(client, callback())
        check_answered(client, *(callback(size=offer.send) for _ in range(grant)))
        check(refusals(client.case.client) == before, "a callback found no Receive")
        client.answer(call)
        client.finish(task)


def test_callback_with_chunks(client):
    client.ping()
    for chunks in ({"reads": [(40, NOWHERE)]}, {"writes": [[NOWHERE]]}, {"reply": [NOWHERE]},
                   {"reads": [(0, NOWHERE)], "kind": wire.NOMSG, "body": b""}):
        call = callback().but(**chunks)
        client.send(call)
        answer = client.take_callback_answer()
        check(answer == wire.error(call.xid).but(credits=answer.credits), f"{call} got {answer}")
    check_answered(client, callback())


def test_session_keeps_callbacks_short(client):
    """The mount was made with thresholds of 4 KiB."""
    start = words(0, 1, 1, nfs4.CREATE_SESSION)
    reader = Reader(next(call.rpc.arguments for call in client.mount_calls
                         if call.rpc.arguments.startswith(start)))
    reader.take(len(start) + 16 + 28 + 4)
    largest = max(reader.word(), reader.word())
    reader.take(8)
    slots = reader.word()
    check(largest <= 4096 - wire.SHORT_HEADER, f"the session allows callbacks of {largest} bytes")
    client.ping()
    check(slots <= check_answered(client, callback()), f"{slots} slots exceed the grant")


def test_stays_connected_while_idle(client):
    """Renewing its lease is what keeps it from the idle timeout."""
    client.ping()
    renewal = client.take(nfs4.COMPOUND, words(1, 1, nfs4.SEQUENCE))
    client.answer(renewal)
    check_answered(client, callback())


def test_error_before_a_disconnect(client):
    task, call = hold_statfs(client)
    client.send(wire.error(call.header.xid))
    client.start_over()
    client.finish(task, outcome="EIO")
    client.ping()
    check(all(later.header.xid != call.header.xid for later in client.calls), "it was sent again")


def test_long_call_keeps_its_padding(client):
    value = SOURCE[:5001]
    task = client.user.start("setxattr", client.path("source"), "system.nfs4_acl", value)
    call = client.take(nfs4.COMPOUND, value)
    check(call.header.kind == wire.NOMSG and opaque(value) in call.message, f"sent {call.header}")
    client.answer(call)
    # The value is no ACL.
    client.finish(task, outcome=None)


def test_memory_bound(client):
    """The worst that we know: a huge grant, then callbacks whose Replies are never taken."""
    case, host = client.case, client.case.client
    slots = host.number(f"cat {SYSCTLS}/rdma_slot_table_entries")
    bound = (slots + 24) + (2 * slots + 57)
    # Buffers larger than a page are in no slab, and callbacks have others of one page.
    with setting(host, f"{SYSCTLS}/rdma_max_inline_read", 2048):
        client.start_over(Offer(2048, 2048), receives=1)
        client.grant = 1
        client.ping()
    before = memory.usage(host, "2k")
    client.grant = 2**32 - 1
    client.ping()
    client.connection.keep_receives_posted(0)

    most = sent = 0
    try:
        while not client.connection.events.ended:
            check(sent <= 2 * bound, f"the client has taken {sent} callbacks")
            # This also gives the callback service time to answer.
            most = max(most, (memory.usage(host, "2k") - before).buffers)
            client.connection.burst(callback() for _ in range(30))
            client.connection.peer.catch_up()
            sent += 30
    except Refused as refusal:
        case.note(f"a callback was refused: {refusal}")
    case.note(f"{most} more of {bound} buffers, after {sent} callbacks")
    check(slots <= most <= bound, "the client holds more than its bound, or was not made to try")
    client.start_over()
    client.finish(client.start_ping(), outcome=None)


def run(case):
    return run_client_tests(case, globals(), "4.1")
