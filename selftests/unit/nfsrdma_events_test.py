# SPDX-License-Identifier: GPL-2.0-only
"""nfsrdma events."""

import json

from .expect import check_equal
from .sample_host import SampleHost
from .sandbox import END_OF_TIME

SERVER = "server 192.0.2.1:20049 through rxe0"


def event(seq, kind, **fields):
    return dict(seq=seq, time=f"{86400 + seq}.250", event=kind, id=2, role="client", local="none",
                peer="192.0.2.1:20049", device="rxe0", expected=1) | fields


def texts(scratch, *events):
    host = SampleHost(scratch)
    host.events(*events)
    return [one["text"] for one in host.nfsrdma_json("events")["events"]]


def test_outage(scratch):
    host = SampleHost(scratch)
    host.events(event(1, "connected"),
                event(2, "disconnected", cause="peer_disconnected", expected=0),
                event(3, "connect_failed", cause="no_listener", device="none", expected=0),
                event(4, "connected", outage_ms=150_000, failed_attempts=2))
    check_equal(host.nfsrdma("events").splitlines(), [
        f"1970-01-02 00:00:01 [2] Connected to {SERVER}.",
        f"1970-01-02 00:00:02 [2] Lost the connection to {SERVER}: the peer closed the connection.",
        "1970-01-02 00:00:03 [2] Could not connect to server 192.0.2.1:20049: nothing listening on "
        "that port.",
        f"1970-01-02 00:00:04 [2] Connected to {SERVER} again, after 2 min and 2 failed attempts."])


def test_json(scratch):
    host = SampleHost(scratch)
    host.events(event(1, "connected"))
    check_equal(host.nfsrdma_json("events"),
                {"events": [event(1, "connected", time=86401.25, text=f"Connected to {SERVER}.")]})


def test_server_and_listener(scratch):
    check_equal(
        texts(scratch, event(1, "listening", role="listener", local="[::]:20049", device="none"),
              event(2, "disconnected", role="server", cause="peer_disconnected")),
        ["Listening on [::]:20049.",
         "Ended the connection to client 192.0.2.1:20049 through rxe0 at its request."])


def test_event_and_cause_of_a_later_module(scratch):
    check_equal(texts(scratch, event(1, "migrated", cause="new_cause", xid="0x1f", expected=0)),
                [f"migrated with {SERVER} (XID 0x1f): new_cause."])


def test_failed_work_request(scratch):
    (text,) = texts(scratch, event(
        1, "disconnected", cause="bad_key", expected=0, failed_status=10, failed_op="write",
        failed_xid="0x2a", failed_length=4096, failed_key="0x8100",
        before="send/0x29/120/0x0,probe/0x0/0/0x0"))
    check_equal(text.splitlines()[1:], [
        "    Failed with status 10: write (4096 bytes, XID 0x2a, key 0x8100).",
        "    Posted before it, latest first: send (120 bytes, XID 0x29), probe."])


def test_no_event(scratch):
    check_equal(SampleHost(scratch).nfsrdma("events"),
                "Nothing has happened since the module was loaded.\n")


def test_lost_history_is_announced(scratch):
    host = SampleHost(scratch)
    failure = dict(cause="no_listener", expected=0)
    host.events(event(4, "connect_failed", failures=3, **failure),
                event(5, "connect_failed", failures=4, **failure),
                event(7, "connected", failures=4))
    check_equal([line.split(" [")[0] for line in host.nfsrdma("events").splitlines()], [
        "(Lost from the history: 3 events, with 2 failures.)", "1970-01-02 00:00:04",
        "1970-01-02 00:00:05", "(Lost from the history: 1 event, with no failure.)",
        "1970-01-02 00:00:07"])
    followed = map(json.loads, host.nfsrdma("events -f --json", END_OF_TIME).splitlines())
    for events in (host.nfsrdma_json("events")["events"], followed):
        check_equal([(one.get("lost_events"), one.get("lost_failures")) for one in events],
                    [(3, 2), (None, None), (1, 0)])


def test_follow_prints_each_once_and_counts_the_lost(scratch):
    host = SampleHost(scratch)
    host.events(event(1, "connected"))
    for numbers in ((1, 2), (6,)):
        host.after_a_sleep()
        host.events(*(event(number, "connected") for number in numbers))
    printed = host.nfsrdma("events -f", END_OF_TIME)
    check_equal([line.split(" [")[0] for line in printed.splitlines()],
                ["1970-01-02 00:00:01", "1970-01-02 00:00:02", "(Lost from the history: 3 events.)",
                 "1970-01-02 00:00:06"])


def test_follow_goes_on_over_a_reload(scratch):
    host = SampleHost(scratch)
    host.events(event(1, "connected"))
    host.after_a_sleep()
    host.events(event(1, "connected", time="90000.000"))
    printed = host.nfsrdma("events --follow --json", END_OF_TIME)
    check_equal([json.loads(line)["time"] for line in printed.splitlines()], [86401.25, 90000])


def test_stock_module(scratch):
    host = SampleHost(scratch)
    host.load_stock()
    reason = "there is no record of causes: the kernel's own rpcrdma module is loaded"
    check_equal(host.nfsrdma("events", 3, reason), "")
    check_equal(json.loads(host.nfsrdma("events --json", 3, reason)), {"error": reason})


def test_server_does_not_know_that_it_is_the_mount_which_is_back(scratch):
    host = SampleHost(scratch)
    host.events(dict(seq=1, time="86400.000", event="connected", expected=1, id=4, role="server",
                     local="192.0.2.2:20049", peer="192.0.2.9:700", device="none", outage_ms=36,
                     failed_attempts=2))
    check_equal(host.nfsrdma_json("events")["events"][0]["text"],
                "Connected to client 192.0.2.9:700, the first connection from that host after 36 "
                "ms and at least 2 failed attempts.")
