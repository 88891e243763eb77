# SPDX-License-Identifier: GPL-2.0-only
"""The server recalls a delegation from the peer, over the peer's own connection."""

from lib.errors import check
from peer import header as wire
from peer import nfs3, rpc
from peer.private_data import SMALLEST
from peer.server_bench import run_server_tests
from peer.session import Session

VERSIONS = ("3",)


def provoke_recall(server, session):
    """Returns the file and its delegation."""
    _, file = server.new_file(session.link)
    delegation = session.open(file)
    check(delegation, "no delegation")
    status = nfs3.status(session.link.call(nfs3.write(file, 0, b"conflict")))
    check(status == nfs3.ERR_JUKEBOX, f"a WRITE to a delegated file got {status}")
    return file, delegation


def check_recall(server, session, credits=1):
    """The server has one callback out at a time, so a second shows that the first has ended."""
    file, delegation = provoke_recall(server, session)
    callback = session.link.receive_callback()
    check(not callback.has_chunks(), f"a callback with chunks: {callback}")
    session.link.send(wire.Header(callback.xid, session.answer_recall(callback.body, delegation),
                                  credits=credits))
    session.give_back(file, delegation)


def test_short_messages_on_each_connection(server):
    session = Session(server.connect(SMALLEST), back_channel=True)
    check_recall(server, session)
    check_recall(server, session)
    session.link.connection.close()
    session.bind(server.connect(SMALLEST))
    check_recall(server, session)
    session.destroy()


def test_none_until_the_client_is_ready(server):
    link = server.connect()
    session = Session(link, back_channel=False)
    _, file = server.new_file(link)
    check(not session.open(file), "a delegation that could not be recalled")
    nfs3.results(link.call(nfs3.write(file, 0, b"conflict")))
    link.expect_silence()
    check(not link.callbacks, f"early callbacks: {link.callbacks}")
    session.bind(link)
    check_recall(server, session)
    session.destroy()


def test_credits_of_its_own(server):
    session = Session(server.connect(), back_channel=True)
    grant = session.link.ping()
    for credits in (0, 2**32 - 1, 1):
        check_recall(server, session, credits)
        check(session.link.ping() == grant, "a callback's grant changed the forward one")
    session.destroy()


def test_reply_that_nobody_awaits(server):
    xid = rpc.new_xid()
    server.connect().expect_silence(wire.Header(xid, rpc.reply(xid), credits=2**32 - 1))


def run(case):
    return run_server_tests(case, globals())
