# SPDX-License-Identifier: GPL-2.0-only
"""nfsrdma top."""

import json
import re

from .expect import check_contains, check_equal
from .sample_host import (CLIENT, CLIENT_DOWN, LISTENER, MIB, MOUNTED, SERVED, VISITOR, Fields,
                          SampleHost, times)

BUSY = CLIENT | dict(rpcs=1500, bytes_sent=5000 + (6 << 20), bytes_received=7100, stalls=9,
                     send_queue_stalls=12)


def rates(host, *states):
    for state in states:
        host.after_a_sleep()
        host.connections(*state)
    printed = host.nfsrdma(f"top --json -d 2 -n {len(states)}")
    return [[(one["id"], one["rpcs_per_second"]) for one in json.loads(line)["connections"]]
            for line in printed.splitlines()]


def busy_server(scratch):
    """In one second. One client asks for attributes, one writes, one has a bad link, one rests."""
    host = SampleHost(scratch)
    earlier = VISITOR | dict(rpcs=0, bytes_sent=0, bytes_received=0) | times("nfsd", {9000: 5})
    later: dict[str, Fields] = {
        "192.0.2.9": dict(connections=8, rpcs=4000, bytes_sent=400_000, bytes_received=500_000)
        | times("transport", {3: 4000}) | times("nfsd", {9000: 5, 40: 4000}),
        "10.0.0.2": dict(rpcs=4, bytes_received=4 * MIB)
        | times("transport", {800: 4}) | times("nfsd", {9000: 5, 250_000: 4}),
        "10.0.0.3": dict(rpcs=20, bytes_sent=900) | times("transport", {52_000: 20}),
        "10.0.0.4": {}, "10.0.0.5": dict(connections=0)}
    host.peers(*(earlier | {"peer": peer} for peer in later))
    host.after_a_sleep()
    host.peers(*(earlier | {"peer": peer} | fields for peer, fields in later.items()))
    host.connections(SERVED | dict(rpcs_waiting=2, oldest_call_ms=1500), SERVED | {"id": 4})
    return host


def first_column(scratch, arguments):
    return [row.split()[0] for row in
            busy_server(scratch).nfsrdma(f"top -n 1 {arguments}").splitlines()[3:]]


def test_table_of_clients(scratch):
    title, *table = busy_server(scratch).nfsrdma("top -n 1").splitlines()
    check_equal((title[8:], table), ("  4 clients", [
        "CLIENT                 CONNS RPCS/S SENT/S RECV/S WAITING OLDEST TRANSPORT  NFSD",
        "all                       11   4024   392K   4.5M       2   1.5s     262us 290us",
        "192.0.2.9                  8   4000   391K   488K       2   1.5s       3us  40us",
        "10.0.0.2                   1      4      0   4.0M       0      -     800us 250ms",
        "10.0.0.3                   1     20    900      0       0      -      52ms     -",
        "10.0.0.4                   1      0      0      0       0      -         -     -"]))


def test_sorting_and_filtering(scratch):
    for number, (arguments, wanted) in enumerate((
            ("-s rpcs", "9 3 2 4"), ("-s bytes", "2 9 3 4"), ("-s transport", "3 2 9 4"),
            ("-s latency", "2 3 9 4"), ("10.0.0.0/30", "2 3"), ("10.0.0.4 192.0.2.9", "9 4"))):
        check_equal([peer[-1] for peer in first_column(scratch / str(number), arguments)],
                    wanted.split())
    SampleHost(scratch).nfsrdma("top -c -s nfsd", 2, "connections cannot be sorted by 'nfsd'")


def test_names_are_text_and_a_silent_resolver_delays_nothing(scratch):
    for arguments, wanted in (("", ["192.0.2.9", "writer", "a\\x1b[2J", "10.0.0.4"]),
                              ("-N", ["192.0.2.9", "10.0.0.2", "10.0.0.3", "10.0.0.4"])):
        host = busy_server(scratch / f"run{arguments}")
        host.reverse_names = {"192.0.2.9": None, "10.0.0.2": "writer.cluster.site.example",
                              "10.0.0.3": "a\033[2J"}
        rows = host.nfsrdma(f"top -n 1 {arguments}").splitlines()[3:]
        check_equal([row.split()[0] for row in rows], wanted)


def test_80_columns_hold_large_figures_and_long_addresses(scratch):
    host, address = SampleHost(scratch), "2001:db8:1111:2222:3333:4444:5555:6666"
    host.after_a_sleep()
    host.connections(CLIENT_DOWN | {"oldest_call_ms": 10**9})
    host.peers(MOUNTED | times("rpc", {10**8: 1}),
               VISITOR | dict(peer=address, connections=10**4, rpcs=10**7, bytes_sent=1023 << 30))
    table = host.nfsrdma("top -n 1")
    check_equal(max(map(len, table.splitlines())), 80)
    check_contains(table, "  1 client, 1 server\n", f"\n{address}\n")
    check_contains(" ".join(table.split()), "6666 10000 10M 1.0T",
                   "192.0.2.1 down 0 0 0 2 278h 0 100s")


def test_json_has_connections_as_ever_and_peers_beside_them(scratch):
    report = busy_server(scratch).nfsrdma_json("top -n 1")
    check_equal([[line[key] for line in report[name]] for name, key in (
        ("connections", "id"), ("totals", "rpcs_per_second"), ("peers", "nfsd_mean_us"))],
        [[4, 3], [4024], [40, 250_000, None, None]])
    check_equal(list(busy_server(scratch / "c").nfsrdma_json("top -c -n 1")),
                ["time", "connections"])


def test_older_module(scratch):
    host = SampleHost(scratch)
    host.load_module_without_peers()
    host.after_a_sleep()
    check_contains(host.nfsrdma("top -n 1", 0, "counts only by connection"), "connections: 2")
    check_equal(list(host.nfsrdma_json("top -n 1")), ["time", "connections"])


def test_table_of_connections(scratch):
    host = SampleHost(scratch)
    host.after_a_sleep()
    host.connections(LISTENER, BUSY)
    title, heading, row = host.nfsrdma("top -c -d 2 -n 1").splitlines()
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
    check_equal(host.nfsrdma("top -c -n 1").splitlines()[2].split()[3], "down")


def test_no_module(scratch):
    host = SampleHost(scratch)
    host.unload()
    check_equal(host.nfsrdma("top", 3, "no record of connections: no rpcrdma module is loaded"), "")
