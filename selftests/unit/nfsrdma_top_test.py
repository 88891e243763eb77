# SPDX-License-Identifier: GPL-2.0-only
"""nfsrdma top."""

import json
import re

from .expect import check_equal
from .sample_host import CLIENT, CLIENT_DOWN, LISTENER, SERVED, SampleHost

BUSY = CLIENT | dict(rpcs=1500, bytes_sent=5000 + (6 << 20), bytes_received=7100, stalls=9,
                     send_queue_stalls=12)


def rates(host, *states):
    for state in states:
        host.after_a_sleep()
        host.connections(*state)
    printed = host.nfsrdma(f"top --json -d 2 -n {len(states)}")
    return [[(one["id"], one["rpcs_per_second"]) for one in json.loads(line)["connections"]]
            for line in printed.splitlines()]


def test_table(scratch):
    host = SampleHost(scratch)
    host.after_a_sleep()
    host.connections(LISTENER, BUSY)
    title, heading, row = host.nfsrdma("top -d 2 -n 1").splitlines()
    check_equal(title[8:], "  connections: 1")
    check_equal(dict(zip(re.split("  +", heading), re.split("  +", row))), {
        "ID": "2", "ROLE": "client", "PEER": "192.0.2.1:20049", "STATE": "established",
        "RPCS/S": "250", "SENT/S": "3.0 MiB", "RECEIVED/S": "50 B", "CREDITS": "3/64",
        "WAITING": "0", "OLDEST": "250 ms", "STALLS/S": "5", "MEMORY": "1.5 MiB", "MOUNTS": "/mnt"})


def test_rates_are_since_the_last_sample_and_busiest_first(scratch):
    check_equal(rates(SampleHost(scratch), (BUSY, SERVED), (BUSY, SERVED | {"rpcs": 11})),
                [[(2, 250), (3, 0)], [(3, 1.5), (2, 0)]])


def test_connections_that_come_go_or_start_again(scratch):
    check_equal(rates(SampleHost(scratch), (CLIENT | {"rpcs": 4}, SERVED | {"id": 8})),
                [[(8, 4), (2, 0)]])


def test_connection_that_is_down(scratch):
    host = SampleHost(scratch)
    host.after_a_sleep()
    host.connections(CLIENT_DOWN)
    check_equal(host.nfsrdma("top -n 1").splitlines()[2].split()[3], "down")


def test_no_module(scratch):
    host = SampleHost(scratch)
    host.unload()
    check_equal(host.nfsrdma("top", 3, "no record of connections: no rpcrdma module is loaded"), "")
