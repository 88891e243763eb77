# SPDX-License-Identifier: GPL-2.0-only
"""What nfsrdma doctor makes of old Calls, of recent failures, and of the devices' counters."""

import time
from typing import Any

from .expect import check_contains, check_equal, check_finds
from .nfsrdma_doctor_server_test import describe
from .sample_host import (CLIENT, CLIENT_DOWN, OVER_RDMA, PATHS_FILE, PORT, RECORD, SERVED, SERVER,
                          SampleHost, crowd, lines)

NFSD = "the fabric is fine, but nfsd does not answer"
WAITING = CLIENT | dict(oldest_call_ms=45_000, probes=1, quiet_ms=900)
HELD = SERVED | dict(credits_used=9, oldest_call_ms=45_000, rpcs_with_nfsd=9, rpcs_waiting=0)
PEER = dict(role="server", peer="192.0.2.9", unanswered_ms=0, last_error="none", last_error_ms=0)


def with_peer(scratch, **fields):
    host = SampleHost(scratch)
    host.write({f"{RECORD}/peers": lines(PEER | fields)})
    return host


def failure(seq, seconds_ago, **fields):
    return dict(seq=seq, time=f"{time.time() - seconds_ago:.3f}", event="connect_failed",
                role="client", peer=f"{SERVER}:2049", cause="no_listener", expected=0) | fields


def test_client_tells_nfsd_from_the_fabric(scratch):
    host = SampleHost(scratch)
    again: dict[str, object] = dict(state_ms=3000, last_error_ms=3100)
    fields: Any
    for fields, words in (
            (dict(probes=1), f"{NFSD}: a Call to {SERVER} has waited 45.0 s"),
            (again | dict(last_error="reply_timeout"), NFSD),
            (again | dict(last_error="peer_disconnected"), NFSD),
            (again | dict(last_error="no_listener"), "keep ending: nothing listening"),
            (dict(quiet_ms=9000), "its adapter has been silent for 9.0 s"),
            (dict(probes=0), "for nfsd or for the fabric")):
        host.connections(WAITING | fields)
        check_finds(host, "", ("fault calls", words))
    host.connections(WAITING | dict(oldest_call_ms=19_999))
    check_finds(host, "")


def test_mtu_mismatch_is_not_blamed_on_nfsd(scratch):
    host = SampleHost(scratch)
    host.largest_echo = 1480
    host.connections(WAITING | dict(state_ms=3000, last_error="peer_disconnected"))
    check_finds(host, "", ("fault mtu", "do not pass"), ("fault calls", "that keep ending"))


def test_frozen_export_where_pings_tell_nothing(scratch):
    host = SampleHost(scratch)
    host.largest_echo = 0
    host.connections(WAITING | dict(state_ms=3000, last_error="peer_disconnected"))
    check_finds(host, "", ("skipped mtu", "ping"), ("fault calls", NFSD))
    host.write({f"{PORT}/link_layer": "InfiniBand"})
    check_finds(host, "", ("fault calls", NFSD))
    describe(host, trial=dict(problem="late", was_acknowledged=True))
    check_finds(host, "", ("fault rpc", "nfsd does not answer"), ("fault calls", NFSD))
    describe(host, trial=dict(small=[0.001], fabric=[0.001]))
    check_finds(host, "", ("skipped rpc", "not tried"), ("fault calls", "that keep ending"))


def test_failed_check_of_the_fabric_forbids_calling_it_fine(scratch):
    host = SampleHost(scratch)
    host.largest_echo = 1480
    for fields in (dict(state_ms=3000, last_error="reply_timeout"),
                   dict(state_ms=9000, last_error="retries_exhausted")):
        host.connections(WAITING | fields)
        check_finds(host, "", ("fault mtu", "do not pass"), ("fault calls", "check 'mtu' has"))
    host.largest_echo = 8980
    for trial in (dict(problem="lost"), dict(small=[0.1], fabric=[0.1], problem="late",
                                             failed_large=True, was_acknowledged=True)):
        describe(host, trial=trial)
        check_finds(host, "", ("fault rpc", "not"), ("fault calls", "check 'rpc' has"))


def test_one_call_in_nfsd_does_not_clear_the_fabric(scratch):
    busy = HELD | dict(credits_used=3, rpcs_with_nfsd=1, oldest_call_ms=1900, state_ms=2000)
    fields: Any
    for number, (cause, fields, words) in enumerate((
            ("retries_exhausted", {}, "last failed 2.0 s ago: retries_exhausted"),
            ("retries_exhausted", dict(credits_used=1), "last failed 2.0 s ago"),
            ("peer_disconnected", {}, "for nfsd or for the fabric"),
            ("peer_disconnected", dict(credits_used=1, oldest_call_ms=2), "or for the fabric"),
            ("peer_disconnected", dict(credits_used=1), NFSD),
            ("none", dict(budget_awaited=4096), "for nfsd or for memory"))):
        host = with_peer(scratch / str(number), unanswered_ms=60_000, last_error=cause,
                         last_error_ms=2000)
        host.connections(busy | fields)
        check_finds(host, "", ("fault calls", words))


def test_busy_threads_show_on_any_connection_of_the_client(scratch):
    host = with_peer(scratch)
    host.connections(HELD, HELD | dict(id=9, oldest_call_ms=4000, rpcs_waiting=5))
    check_finds(host, "", ("fault calls", "and all 8 threads are busy"))


def test_server_tells_nfsd_from_the_transport(scratch):
    host = with_peer(scratch)
    for fields, words in (
            (dict(rpcs_waiting=0), f"{NFSD}: a Call from 192.0.2.9 has waited at least 45.0 s"),
            (dict(rpcs_waiting=1), "and all 8 threads are busy"),
            (dict(rpcs_with_nfsd=0), "without reaching nfsd"),
            (dict(rpcs_with_nfsd=0, budget_awaited=4096), "for memory")):
        host.connections(HELD | fields)
        check_finds(host, "", ("fault calls", words))
    host.connections(*crowd(100, credits_used=1, oldest_call_ms=30_000, rpcs_with_nfsd=1), HELD)
    check_finds(host, "", ("fault calls", "192.0.2.9 (one of 101 such clients)"))


def test_named_server_is_not_blamed_for_another(scratch):
    host = SampleHost(scratch)
    other = dict(peer="198.51.100.5:20049")
    host.mounts(("/mnt", OVER_RDMA), ("/tcp", "vers=4.2,proto=tcp,port=20049,addr=198.51.100.5"))
    host.table(dict(server="198.51.100.5", hold="none", path=1, local="any", remote="198.51.100.5",
                    state="down", state_ms=9, last_error="path_silent"))
    host.addresses(eth0="192.0.2.2/24")
    host.answer("ip -j route get 198.51.100.5", '[{"dev": "eth0"}]')
    host.write({PATHS_FILE: "[server 198.51.100.5]\npaths = any 198.51.100.5\n"})
    host.connections(CLIENT, WAITING | other | dict(id=7), HELD, CLIENT_DOWN | other | dict(
        id=8, server=other["peer"], path=1, waits_for="same_address", moved_for="none"))
    for arguments in ("/mnt", SERVER):
        check_equal([one for one in host.nfsrdma_json(f"doctor {arguments}")["findings"]
                     if one["level"] == "fault"], [])
    host.connections(HELD | dict(local=f"{SERVER}:20049"))
    check_contains(host.nfsrdma(f"doctor {SERVER}", 1), NFSD)


def test_age_outlives_the_connection(scratch):
    host = with_peer(scratch, unanswered_ms=142_000)
    host.connections(HELD | dict(oldest_call_ms=2000))
    check_finds(host, "", ("fault calls", "at least 2 min"))
    host.connections(SERVED)
    check_finds(host, "")


def test_copies_of_a_stuck_call_are_dropped(scratch):
    host = with_peer(scratch, last_error="call_dropped", last_error_ms=2000)
    host.connections(HELD | dict(oldest_call_ms=1900))
    check_finds(host, "", ("fault calls", f"{NFSD}: it keeps dropping a Call that 192.0.2.9 sends"))


def test_older_module_cannot_tell(scratch):
    host = SampleHost(scratch)
    host.connections({key: value for key, value in HELD.items() if key != "rpcs_with_nfsd"})
    check_finds(host, "", ("fault calls", "for nfsd or for the fabric"))


def test_round_trip_on_a_server(scratch):
    host = SampleHost(scratch)
    host.connections(SERVED | dict(round_trip_us=51_000), *crowd(2, round_trip_us=80))
    check_finds(host, "", ("warning round trip", "51 ms, to 192.0.2.9"))


def test_server_without_a_round_trip_time_says_so(scratch):
    host = SampleHost(scratch)
    for probes, words in ((1, "no client has been quiet"), (0, "cannot be probed")):
        host.connections(SERVED | dict(round_trip_us=0, probes=probes))
        check_finds(host, "", ("skipped round trip", words))


def test_device_without_error_counters_says_so(scratch):
    host = SampleHost(scratch)
    host.remove(f"{PORT}/hw_counters")
    check_finds(host, "", ("skipped counters", "rxe0/1 has no error counters"))


def test_recent_failures(scratch):
    host = SampleHost(scratch)
    events = [failure(1, 700, peer="192.0.2.7:1"), failure(2, 200), failure(3, 130),
              failure(4, 5, event="disconnected", cause="cancelled_call"),
              failure(5, 5, event="disconnected", expected=1)]
    host.events(*events)
    check_finds(host, "", ("warning recent", "at least 2 failed attempts to connect with server "
                           f"{SERVER}:2049, last recorded 2 min ago: nothing listening"))
    report = host.nfsrdma("doctor")
    check_contains(report, f"'nfsrdma doctor {SERVER}:2049'")
    check_equal(report.splitlines()[-1], "Warnings: 1.")
    host.events(*events, failure(6, 1, event="connected", expected=1))
    check_contains(host.nfsrdma("doctor"), "It has connected since.")
    client = dict(role="server", peer="192.0.2.9:700")
    host.events(failure(1, 9, event="disconnected", **client),
                failure(2, 1, event="connected", expected=1, **client))
    check_finds(host, "", ("warning recent", "1 lost connection with client 192.0.2.9, last "))
    check_contains(host.nfsrdma("doctor"), "a test by its doctor")


def test_many_recent_failures(scratch):
    host = SampleHost(scratch)
    host.events(*(failure(seq, 9, role="server", peer=f"10.0.0.{seq}:7") for seq in range(1, 9)))
    check_finds(host, "", *(("warning recent", f"client 10.0.0.{seq},") for seq in range(8, 3, -1)),
                ("warning recent", "at least 3 more failures"))
    check_finds(host, SERVER)


def test_counters_that_rise(scratch):
    host = SampleHost(scratch)
    host.waits_for_counters = True
    errors = ("counters/symbol_error", "hw_counters/RetransSegs", "hw_counters/completer_retry_err")
    others = ("hw_counters/ack_deferred", "hw_counters/req_cqe_flush_error",
              "counters/port_xmit_data")
    host.write({f"{PORT}/{name}": "7" for name in (*errors, *others, "hw_counters/send_err")})
    host.after_a_sleep()
    host.write({f"{PORT}/{name}": "10" for name in (*errors, *others)})
    check_finds(host, "", ("warning counters", "rose in 2 s: symbol_error by 3, RetransSegs by 3, "
                                               "completer_retry_err by 3"))
    check_contains(host.nfsrdma("doctor"), "no error counter of rxe0/1 rose in 2 s")


def test_check_that_could_not_run_is_not_no_fault(scratch):
    host = SampleHost(scratch)
    host.largest_echo = 0
    check_equal(host.nfsrdma("doctor").splitlines()[-1], "Checks that could not run: 1.")
    report = host.nfsrdma_json("doctor")
    check_equal([report[key] for key in ("faults", "warnings", "skipped")], [0, 0, 1])
