# SPDX-License-Identifier: GPL-2.0-only
"""What the client blames when the scripted peer is a server that breaks the rules."""

import contextlib

from peer import header as wire
from peer.client_bench import run_client_tests
from peer.verbs import Refused
from system.conformance.client_nfs4 import callback, hold_statfs
from system.support.causes import blames

# Of the ordinary mount.
VERSIONS = ("3",)
PAIRINGS = ("ours/ours",)
CALLBACK_CREDITS = 16


def send_to_the_end(client, messages, invalidate=None):
    """The client ends the connection, and its Call comes again on the next."""
    with contextlib.suppress(Refused):
        for message in messages:
            client.send(message, invalidate)
        client.connection.peer.catch_up()
    client.connection.wait_for_disconnect()
    client.start_over()


def test_message_beyond_the_inline_size(client):
    task, call = hold_statfs(client)
    with blames(client.case.client, "work_request_failed", "beyond the inline size"):
        send_to_the_end(client, [client.prepare(call).encode().ljust(20_000, b"\0")])
    client.finish(task)


def test_wrong_key_is_invalidated(client):
    task, call = hold_statfs(client)
    with blames(client.case.client, "remote_invalid_request", "invalidated a wrong key"):
        send_to_the_end(client, [client.prepare(call)], 0x1234)
    client.finish(task)


def test_answers_to_callbacks_are_not_taken(client):
    client.start_over(receives=1)
    client.ping()
    client.connection.keep_receives_posted(0)
    task, _ = hold_statfs(client)
    with blames(client.case.client, "peer_stalled", "took no message for 30 s"):
        send_to_the_end(client, [callback() for _ in range(8 * CALLBACK_CREDITS)])
    client.finish(task)


def test_rdma_error(client):
    """Last, since the session's slot is left in doubt."""
    task, call = hold_statfs(client)
    with blames(client.case.client, "call_refused", "RDMA_ERROR"):
        client.send(wire.error(call.header.xid))
    client.finish(task, outcome="EIO")


def run(case):
    return run_client_tests(case, globals(), "4.1")
