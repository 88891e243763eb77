# SPDX-License-Identifier: GPL-2.0-only
"""Soft-RoCE lets a transfer that has begun outlive its key, so invalidating is no fence there."""

from guest.pair import OUR_CLIENT
from lib.errors import check
from lib.record import Events
from peer import nfs3
from peer.client_bench import run_client_tests
from peer.private_data import SMALLEST

from .client_memory import queue_pairs, reach

VERSIONS = ("3",)
PAIRINGS = OUR_CLIENT


def test_disconnects_if_invalidating_is_no_fence(client):
    host = client.case.client
    client.start_over(SMALLEST)
    victim = client.user.start("victim", "readlink", client.path("link"))
    call = client.take(nfs3.READLINK)
    reach(client, call)
    pairs, events = queue_pairs(host), Events(host)
    client.user.kill(victim)
    check(pairs - queue_pairs(host), "the victim ended before the connection")
    events.wait_for("disconnected", cause="cancelled_call")
    client.connection.wait_for_disconnect()
    client.expect_reconnect()
    client.ping()


def run(case):
    return run_client_tests(case, globals())
