# SPDX-License-Identifier: GPL-2.0-only
"""How many Calls the client has outstanding, whatever the server grants."""

from lib.errors import check
from peer import header as wire
from peer import nfs3, rpc
from peer.bench import refusals
from peer.client_bench import run_client_tests
from peer.dialogue import happens
from peer.xdr import words
from system.support.case import SYSCTLS

VERSIONS = ("3",)
HUGE = 2**32 - 1


def grant(client, credits):
    client.grant = credits
    client.ping()


def test_one_call_until_a_valid_reply(client):
    """On a connection that follows one with many credits."""
    grant(client, 32)
    client.start_over()
    tasks = [client.start_ping() for _ in range(3)]
    first, = client.take_exactly(1)
    client.send(client.prepare(first).but(version=2))
    client.take_exactly(0)
    client.answer(first)
    client.answer(*client.take_exactly(3))
    client.finish(*tasks)


def test_null_call_before_a_resend(client):
    """A server may drop a resend, which must not hold the only credit then."""
    task, lost = client.hold_ping()
    client.start_over()
    first, = client.take_exactly(1)
    check(first.rpc == (rpc.NFS, 3, nfs3.NULL, b"") and not first.header.has_chunks(),
          f"the first Call is {first.rpc}")
    client.answer(first)
    resent, = client.take_exactly(1)
    check(resent.message == lost.message, f"the second Call is {resent.rpc}")
    client.ping()
    client.answer(resent)
    client.finish(task)


def test_window_follows_the_grant(client):
    for credits in (5, 2):
        grant(client, credits)
        client.check_window(credits)


def test_grant_of_zero(client):
    grant(client, 4)
    grant(client, 0)
    client.check_window(1)


def test_huge_grant(client):
    """All Replies come at once, and each must find a Receive."""
    slots = client.case.client.number(f"cat {SYSCTLS}/rdma_slot_table_entries")
    before = refusals(client.case.client)
    grant(client, HUGE)
    client.check_window(slots)
    check(refusals(client.case.client) == before, "a Reply found no Receive")


def test_huge_grant_on_an_unknown_xid(client):
    grant(client, 2)
    xid = client.calls[-1].header.xid
    for unknown in (xid, xid ^ 1 << 31):
        client.send(wire.Header(unknown, rpc.reply(unknown), credits=HUGE))
        client.send(wire.error(unknown).but(credits=HUGE))
    client.check_window(2)


def test_grant_of_uncertain_direction(client):
    grant(client, 1)
    tasks = [client.start_ping() for _ in range(4)]
    call, = client.take_exactly(1)
    reply = client.prepare(call)
    for direction in (rpc.CALL, 2):
        client.send(reply.but(body=words(reply.xid, direction) + reply.body[8:], credits=HUGE))
    client.take_exactly(0)
    client.send(reply)
    client.finish(*tasks)


def test_killed_rpc_keeps_its_credit(client):
    grant(client, 2)
    victim = client.user.start("victim", "statfs", client.path())
    call = client.take(nfs3.FSSTAT)
    client.user.kill(victim)
    tasks = [client.start_ping() for _ in range(3)]
    held = client.take_exactly(1)
    client.answer(call)
    client.answer(*held, *client.take_exactly(1))
    client.finish(*tasks)


def test_flood_of_bad_replies(client):
    grant(client, 32)
    before = client.counters()["bad_reply"]
    task, call = client.hold_ping()
    reply = client.prepare(call)
    for _ in range(50):
        client.connection.burst([reply.encode()[:27], reply.but(version=2)] * 10)
    client.send(reply)
    client.finish(task)
    check(client.counters()["bad_reply"] - before == 1000, "not every bad Reply was counted")
    before = refusals(client.case.client)
    client.check_window(32)
    check(refusals(client.case.client) == before, "a Reply found no Receive")


def test_probes_without_a_credit(client):
    """The mount's own timeout would take 60 s."""
    grant(client, 1)
    task, _ = client.hold_ping()
    client.connection.vanish()
    check(happens(lambda: client.connection.peer.established, 40), "the client did not notice")
    client.expect_reconnect()
    client.finish(task)


def run(case):
    return run_client_tests(case, globals())
