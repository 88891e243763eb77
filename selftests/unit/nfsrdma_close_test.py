# SPDX-License-Identifier: GPL-2.0-only
"""nfsrdma close."""

import errno

from .expect import check_contains, check_equal
from .sample_host import CLIENT, CLIENT_DOWN, CLOSE, LISTENER, SERVED, SampleHost
from .sandbox import END_OF_TIME

SECOND = SERVED | dict(id=4, peer="192.0.2.9:701")
OTHER = SERVED | dict(id=5, peer="[2001:db8::9]:700")


def busy_host(scratch, sleeps=3):
    host = SampleHost(scratch)
    host.connections(LISTENER, CLIENT, SERVED, SECOND, OTHER)
    host.names["node9"] = "192.0.2.9"
    for _ in range(sleeps):
        host.after_a_sleep()
    return host


def written(scratch):
    return list(map(int, (scratch / CLOSE[1:]).read_text().split()))


def test_one_client(scratch):
    check_equal(busy_host(scratch).nfsrdma("close 192.0.2.9").splitlines(), [
        "Closed 3, to client 192.0.2.9:700.", "Closed 4, to client 192.0.2.9:701.",
        "Closed 2 connections."])
    check_equal(written(scratch), [3, 4])


def test_ways_to_choose(scratch):
    host = busy_host(scratch)
    for arguments, wanted in (("node9", [3, 4]), ("[2001:DB8:0::9]", [5]), ("node9 --id 4", [4]),
                              ("192.0.2.0/24 2001:db8::9", [2, 3, 4, 5]),
                              ("--id 2 --id 5", [2, 5])):
        report = host.nfsrdma_json(f"close {arguments}")
        check_equal((written(scratch), [line["id"] for line in report["connections"]]),
                    (wanted, wanted))


def test_waits_between_two(scratch):
    host = busy_host(scratch, sleeps=1)
    host.nfsrdma("close --rate 4 0.0.0.0/0", END_OF_TIME)
    check_equal((written(scratch), host.sleeps()), ([2, 3], [0.25, 0.25]))


def test_dry_run(scratch):
    check_contains(busy_host(scratch, sleeps=0).nfsrdma("close --dry-run node9"),
                   "Would close 4, to client", "Would close 2 connections, at 20 in a second.")
    check_equal(written(scratch), [])


def test_old_settings(scratch):
    host = SampleHost(scratch)
    host.connections(CLIENT | {"set_credits": 16}, SERVED, SECOND | {"set_credits": 16},
                     OTHER | {"set_traffic_class": 104})
    host.after_a_sleep()
    check_contains(host.nfsrdma("close --old-settings"), "Closed 2 connections.",
                   "Only a new mount changes rdma_slot_table_entries for 1 connection;")
    check_equal(written(scratch), [4, 5])
    check_equal(host.nfsrdma_json("close --old-settings 192.0.2.0/24")["need_new_mount"], [2])
    check_equal(written(scratch), [4])


def test_nothing_to_close(scratch):
    host = SampleHost(scratch)
    host.connections(LISTENER, CLIENT_DOWN)
    for arguments, status, complaint in (("--old-settings", 0, ""),
                                         ("--id 2", 1, "connection 2 is not established"),
                                         ("192.0.2.1", 1, "with 192.0.2.1 is established"),
                                         ("--id 1", 1, "1 is a listener"),
                                         ("--id 9", 1, "no such connection: 9"),
                                         ("192.0.2.77", 1, "no connection with such a host")):
        check_equal(host.nfsrdma(f"close {arguments}", status, complaint),
                    "Closed 0 connections.\n")
        check_equal(written(scratch), [])


def test_each_argument_that_matches_nothing_is_named(scratch):
    host = busy_host(scratch)
    host.nfsrdma("close 192.0.2.9 10.9.9.9", 1, "no connection with such a host: 10.9.9.9")
    check_equal(written(scratch), [3, 4])
    host.nfsrdma("close --id 3 2001:db8::9", 1, "connection 3 is with 192.0.2.9, which is not")
    check_equal(written(scratch), [])


def test_wrong_command_line_closes_nothing(scratch):
    host = busy_host(scratch)
    for arguments, complaint in (("", "say which"), ("--dry-run", "say which"),
                                 ("192.0.2.9:700", "has a port"), ("fe80::1%eth0", "an interface"),
                                 ("3", "neither an address"), ("192.0.2.9/24", "of a network"),
                                 ("node9 nobody", "'nobody' has no address"),
                                 ("node9 --rate 0", "from 0.1 to 10000")):
        check_equal(host.nfsrdma(f"close {arguments}", 2, complaint), "")
    check_equal(written(scratch), [])


def test_connection_with_callbacks_is_not_called_closed(scratch):
    host = busy_host(scratch)
    host.table_error = errno.EINPROGRESS
    check_equal(host.nfsrdma("close --id 3").splitlines(), [
        "3, to client 192.0.2.9:700, carries callbacks, and will close with its next Call.",
        "Closed 0 connections, and 1 will follow.",
        "The same command again closes at once, but nfsd may then revoke delegations."])
    check_equal(host.nfsrdma_json("close --id 3")["connections"][0]["with_next_call"], True)


def test_only_an_admin(scratch):
    host = busy_host(scratch)
    host.table_error = errno.EACCES
    check_equal(host.nfsrdma("close node9", 3, "only an admin"), "")


def test_older_module(scratch):
    host = SampleHost(scratch)
    host.load_module_without_peers()
    host.nfsrdma("close --id 3", 3, f"there is no {CLOSE}")
    check_equal(host.path(CLOSE).exists(), False)
