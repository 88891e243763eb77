# SPDX-License-Identifier: GPL-2.0-only
"""nfsrdma metrics."""

import re

from .expect import check_contains, check_equal
from .sample_host import (CLIENT, CLIENT_DOWN, LISTENER, MIB, OVER_RDMA, SERVED, VISITOR,
                          SampleHost, times)

LABELS = 'id="2",role="client",peer="192.0.2.1:20049"'
OF_PEERS = ("nfsrdma_host_", "nfsrdma_peer_", "nfsrdma_omitted_")


def samples(host):
    return [line for line in host.nfsrdma("metrics --connections").splitlines()
            if not line.startswith(("#", *OF_PEERS))]


def peers_with_series(host, arguments):
    return re.findall(r'^nfsrdma_peer_info.*peer="(.*?)"', host.nfsrdma(arguments), re.MULTILINE)


def test_every_metric_but_the_budget(scratch):
    host = SampleHost(scratch)
    host.connections(LISTENER, CLIENT | dict(rpcs_waiting=9, reconnects=10, failed_attempts=11,
                                             failed_rpcs=13))
    values = dict(established=1, down=0, credits=64, credits_used=3, rpcs_waiting=9,
                  oldest_call_seconds=0.25, inline_send_bytes=4096, inline_receive_bytes=8192,
                  memory_regions=12, memory_bytes=1572864, rpcs_total=1000, sent_bytes_total=5000,
                  received_bytes_total=7000, stalls_total=5, send_queue_stalls_total=6,
                  reconnects_total=10, failed_attempts_total=11, failed_rpcs_total=13)
    check_equal([line for line in samples(host) if not line.startswith("nfsrdma_budget")], [
        'nfsrdma_module_info{kind="out-of-tree",version="0.2.0"} 1',
        'nfsrdma_listener_up{id="1",local="0.0.0.0:20049"} 1',
        f'nfsrdma_connection_info{{{LABELS},device="rxe0",last_error="none"}} 1',
        f'nfsrdma_mount_info{{{LABELS},mountpoint="/mnt"}} 1',
        *(f"nfsrdma_connection_{name}{{{LABELS}}} {value}" for name, value in values.items())])


def test_budget(scratch):
    host = SampleHost(scratch)
    host.connections(CLIENT, SERVED | {"budget_awaited": 4096})
    host.budget(transfers=dict(used=7, waiting=1, shortages=9))
    values = dict(limit_bytes=(800 * MIB, 100 * MIB, 100 * MIB, 200 * MIB),
                  used_bytes=(163840, 0, 0, 7), waiting_connections=(0, 0, 0, 1),
                  shortages_total=(0, 0, 0, 9))
    served = 'id="3",role="server",peer="192.0.2.9:700"'
    check_equal([line for line in samples(host) if "budget" in line], [
        f"nfsrdma_budget_bytes {1200 * MIB}",
        *(f'nfsrdma_budget_share_{name}{{share="{share}"}} {value}' for name in values for
          share, value in zip(("connections", "credits", "messages", "transfers"), values[name])),
        f"nfsrdma_connection_budget_used_bytes{{{served}}} 163840",
        f"nfsrdma_connection_budget_awaited_bytes{{{served}}} 4096"])


def test_no_budget_on_a_client_or_with_an_older_module(scratch):
    host = SampleHost(scratch)
    host.connections(CLIENT)
    check_equal("budget" in host.nfsrdma("metrics"), False)
    host.load_module_without_budget()
    check_equal("budget" in host.nfsrdma("metrics"), False)


def test_types(scratch):
    check_contains(SampleHost(scratch).nfsrdma("metrics"),
                   "# HELP nfsrdma_connection_credits Credits granted.\n"
                   "# TYPE nfsrdma_connection_credits gauge\n",
                   "# TYPE nfsrdma_connection_rpcs_total counter\n")


def test_outage_is_a_value_and_no_failure(scratch):
    host = SampleHost(scratch)
    host.connections(LISTENER | {"state": "idle"}, CLIENT_DOWN)
    check_contains(host.nfsrdma("metrics"), 'local="0.0.0.0:20049"} 0\n', 'error="no_listener"} 1',
                   f"_down{{{LABELS}}} 1\n", f"_established{{{LABELS}}} 0\n")


def test_labels_are_escaped(scratch):
    host = SampleHost(scratch)
    host.mounts((r'/a"b\134c\012d', OVER_RDMA))
    check_contains(host.nfsrdma("metrics"), r'mountpoint="/a\"b\\c\nd"} 1')


def test_json(scratch):
    report = SampleHost(scratch).nfsrdma_json("metrics --connections")["metrics"]
    check_equal([(one["type"], one["samples"][-1]) for one in report
                 if one["name"] == "nfsrdma_host_rpc_duration_seconds"],
                [("histogram", {"labels": {"role": "client"}, "value": 0, "suffix": "_count"})])
    families = {one["name"]: one for one in report if not one["name"].startswith(OF_PEERS)}
    rpcs = families["nfsrdma_connection_rpcs_total"]
    check_equal((len(families), rpcs["type"]), (29, "counter"))
    check_equal(rpcs["samples"], [
        {"labels": {"id": "2", "role": "client", "peer": "192.0.2.1:20049"}, "value": 1000},
        {"labels": {"id": "3", "role": "server", "peer": "192.0.2.9:700"}, "value": 8}])


def test_peer_and_host(scratch):
    host = SampleHost(scratch)
    host.connections(SERVED | dict(oldest_call_ms=900, rpcs_waiting=2),
                     SERVED | dict(id=4, rpcs_waiting=3))
    host.peers(VISITOR | {"peer": "10.0.0.1", "connections": 0, "unanswered_ms": 99_000},
               VISITOR | dict(connections=2, connects=7, lost_connections=4, failed_attempts=6,
                              failed_rpcs=9, unanswered_ms=45_000, last_error="no_listener")
               | times("nfsd", {15: 1, 16: 2, 70: 4, 10**9: 1}))
    peer = 'role="server",peer="192.0.2.9"'
    values = dict(connections=2, connections_down=0, rpcs_waiting=5, oldest_call_seconds=45.0,
                  connects_total=7, lost_connections_total=4, failed_attempts_total=6, rpcs_total=8,
                  failed_rpcs_total=9, sent_bytes_total=5000, received_bytes_total=7000,
                  stalls_total=5, nfsd_duration_seconds_sum=1000.000327,
                  nfsd_duration_seconds_count=8)
    buckets = {"0.000016": 1, "0.000064": 3, "0.000256": 7, "67.108864": 7, "+Inf": 8}
    check_contains(
        host.nfsrdma("metrics"), f'nfsrdma_peer_info{{{peer},last_error="no_listener"}} 1\n',
        *(f"nfsrdma_peer_{name}{{{peer}}} {value}\n" for name, value in values.items()),
        *(f'nfsrdma_peer_nfsd_duration_seconds_bucket{{{peer},le="{bound}"}} {count}\n'
          for bound, count in buckets.items()),
        'nfsrdma_host_nfsd_duration_seconds_bucket{role="server",le="0.000032"} 3\n',
        'nfsrdma_host_rpcs_total{role="server"} 16\n',
        'nfsrdma_host_oldest_call_seconds{role="server"} 45.0\n')


def test_peers_that_are_here_or_have_failed_come_first_and_then_the_busiest(scratch):
    host = SampleHost(scratch)
    host.peers(VISITOR | dict(peer="10.0.0.1", connections=0, rpcs=99),
               VISITOR | dict(peer="10.0.0.2", connections=0, rpcs=9, last_error="no_listener"),
               VISITOR | dict(peer="10.0.0.3", rpcs=1), VISITOR | dict(peer="10.0.0.4", rpcs=20))
    check_equal(peers_with_series(host, "metrics --peers 3"), ["10.0.0.4", "10.0.0.2", "10.0.0.3"])
    check_contains(host.nfsrdma("metrics --peers 3"), "\nnfsrdma_omitted_peers 1\n")


def test_bytes_and_failures_have_places_among_many_busy_peers(scratch):
    host = SampleHost(scratch)
    busy = [VISITOR | dict(peer=f"10.0.{number >> 8}.{number & 255}", rpcs=10**9)
            for number in range(300)]
    host.peers(*busy, VISITOR | dict(peer="10.1.0.1", bytes_received=10**12),
               VISITOR | dict(peer="10.1.0.2", bytes_sent=10**12),
               VISITOR | dict(peer="10.1.0.3", lost_connections=500, last_error="no_listener"),
               VISITOR | dict(peer="10.1.0.4", failed_rpcs=1, last_error="no_listener"))
    chosen = peers_with_series(host, "metrics")
    check_equal((len(chosen), sorted(peer for peer in chosen if peer.startswith("10.1."))),
                (250, ["10.1.0.1", "10.1.0.2", "10.1.0.3", "10.1.0.4"]))


def test_a_servers_connections_are_optional_unless_the_module_has_nothing_else(scratch):
    host = SampleHost(scratch)
    text = host.nfsrdma("metrics")
    check_equal(('id="2"' in text, 'id="3"' in text), (True, False))
    check_contains(text, "\nnfsrdma_omitted_connections 1\n")
    host.load_module_without_peers()
    check_contains(host.nfsrdma("metrics"), 'id="3"')


def test_stock_module(scratch):
    host = SampleHost(scratch)
    host.load_stock()
    check_equal(samples(host), ['nfsrdma_module_info{kind="in-tree",version=""} 1'])
