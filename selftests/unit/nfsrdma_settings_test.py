# SPDX-License-Identifier: GPL-2.0-only
"""nfsrdma settings."""

from .expect import check_contains, check_equal
from .sample_host import CLIENT, CLIENT_DOWN, SampleHost, crowd


def warnings(host, name, value):
    host.settings({name: value})
    return [text for one in host.nfsrdma_json("settings")["settings"] for text in one["warnings"]]


def test_ranges_and_meanings(scratch):
    text = SampleHost(scratch).nfsrdma("settings")
    check_contains(text, "sunrpc.svc_rdma.max_requests = 64  (4 to 16384)\n"
                   "    The most credits that a server grants a connection. Read at accept.\n")
    check_equal([word for word in ("Warning", "Still", "memreg") if word in text], [])


def test_older_values(scratch):
    host = SampleHost(scratch)
    host.connections(CLIENT, *crowd(10))
    host.settings({"svc_rdma.max_requests": 128, "rdma_slot_table_entries": 64})
    text = host.nfsrdma("settings")
    check_contains(" ".join(text.split()),
                   "Still at 128: 1 connection, 2 (192.0.2.1). Only unmounting",
                   "Still at 64: 10 connections, 101 (10.0.0.1), ",
                   "108 (10.0.0.8) and 2 more. 'nfsrdma close --old-settings' renews them.")
    check_equal(max(map(len, text.splitlines())) <= 80, True)
    check_equal([len(one["older"]) for one in host.nfsrdma_json("settings")["settings"]
                 if one["older"]], [1, 10])


def test_connection_that_is_down_will_read_them_again(scratch):
    host = SampleHost(scratch)
    host.connections(CLIENT_DOWN)
    host.settings({"rdma_max_inline_read": 4096})
    check_equal("Still" in host.nfsrdma("settings"), False)


def test_likely_mistakes(scratch):
    host = SampleHost(scratch)
    for name, value, part in (("rdma_traffic_class", 26, "get DSCP 6; for DSCP 26, write 104"),
                              ("svc_rdma.max_req_size", 5000, "told 4096; write that or 5120"),
                              ("rdma_memreg_strategy", 6, "has no effect")):
        (warning,) = warnings(host, name, value)
        check_contains(warning, part)
        check_contains(host.nfsrdma("settings"), f"{name} = {value}", "Warning: ")
    for value in (40, 104, 106):
        check_equal(warnings(host, "rdma_traffic_class", value), [])


def test_stock_module(scratch):
    host = SampleHost(scratch)
    host.load_stock()
    host.nfsrdma("settings", 3, "the kernel's own rpcrdma module is loaded")
