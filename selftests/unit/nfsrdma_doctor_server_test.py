# SPDX-License-Identifier: GPL-2.0-only
"""How nfsrdma doctor finds the server that is meant, and what it makes of its answers."""

import json
from typing import Any

from .doctor_probes import SERVER_FILE
from .expect import check_contains, check_equal, check_finds
from .sample_host import OVER_RDMA, SERVER, SampleHost

SIX = "2001:db8::1"


def describe(host, **server):
    host.write({f"/{SERVER_FILE}": json.dumps(server)})


def tried(host, arguments, status=0):
    return [one["message"] for one in host.nfsrdma_json(f"doctor {arguments}", status)["findings"]
            if one["check"] == "listener"]


def with_ipv6(scratch):
    host = SampleHost(scratch)
    host.names |= {SIX: SIX, "six": SIX}
    host.listeners |= {f"{SIX}:20049": 0, f"{SIX}:777": 0}
    host.answer(f"ip -j route get {SIX}", '[{"dev": "eth0"}]')
    return host


def test_what_admins_paste(scratch):
    host = with_ipv6(scratch)
    host.names["filer"] = SERVER
    host.listeners[f"{SERVER}:777"] = 0
    for text, address, port in (
            ("filer:", SERVER, 20049), ("filer:/srv/a:b", SERVER, 20049),
            ("filer:777", SERVER, 777), ("filer:777 -p 777", SERVER, 777), ("-p 777", SERVER, 777),
            ("/mnt", SERVER, 20049), ("/mnt/deep/", SERVER, 20049), ("/mnt -p 777", SERVER, 777),
            (SIX, SIX, 20049), (f"[{SIX}]", SIX, 20049), (f"[{SIX}]:777", SIX, 777),
            (f"[{SIX}]:/srv", SIX, 20049), (f"{SIX}:/srv", SIX, 20049)):
        check_equal(tried(host, text), [f"{address} accepts RDMA connections on port {port}"])


def test_what_makes_no_sense(scratch):
    host = SampleHost(scratch)
    for arguments, complaint in (
            ("filer:srv", "'srv' is not a"), ("filer:0", "from 1 to 65535"), ("[::1", "is none of"),
            ("nfs://filer/srv", "is none of"), (":/srv", "is none of"),
            ("filer:1 -p 2", "both 1 and 2"), ("--module -p 2", "not allowed with")):
        check_equal(host.nfsrdma(f"doctor {arguments}", 2, complaint), "")


def test_mount_points(scratch):
    host = SampleHost(scratch)
    check_finds(host, "/mnt2", ("fault mount", "/mnt2 is not on an NFS mount"))
    host.mounts(("/mnt", OVER_RDMA), ("/mnt/tcp", f"vers=3,proto=tcp,port=2049,addr={SERVER}"))
    check_finds(host, "/mnt/tcp/file", ("warning mount", "/mnt/tcp does not use RDMA"))
    host.mounts()
    check_finds(host, "-p 777", ("skipped listener", "port 777 is not tried"))


def test_only_ipv6(scratch):
    host = with_ipv6(scratch)
    check_finds(host, "six", ("warning address", "six has no IPv4 address"))
    check_contains(host.nfsrdma("doctor six"), "proto=rdma6")
    host.mounts(("/mnt", f"vers=3,proto=rdma6,port=20049,addr={SIX}"))
    check_finds(host, "six")
    check_contains(host.nfsrdma("doctor six"), "ok      address: ", "proto=rdma6")
    host.mounts(("/mnt", f"vers=3,proto=tcp6,addr={SIX}"))
    check_finds(host, "/mnt", ("warning mount", "does not use RDMA"))
    check_contains(host.nfsrdma("doctor /mnt"), "proto=rdma6")
    host.write({"/run/mount/utab": "TARGET=/mnt ATTRS=proto=rdma6\n"})
    check_contains(host.nfsrdma("doctor", 1), "proto=rdma6")


def test_link_local(scratch):
    host = SampleHost(scratch)
    host.mounts(("/mnt", "vers=3,proto=rdma6,port=20049,addr=fe80::1%2"))
    host.addresses(eth0="fe80::2/64")
    host.answer("ip -j route get fe80::1 oif eth0", '[{"dev": "eth0"}]')
    host.listeners["fe80::1%2:20049"] = 0
    host.largest_echo = 1480
    check_finds(host, "", ("fault mtu", "do not pass to fe80::1%2"))
    host.names["fe80::1"] = "fe80::1"
    check_finds(host, "[fe80::1]", ("fault route", "lacks its interface"))


def test_rdma_is_on_another_port(scratch):
    host = SampleHost(scratch)
    check_finds(host, f"{SERVER}:2049", ("fault listener", "but RDMA is on port 20049"))
    host.mounts()
    host.listeners = {f"{SERVER}:777": 0}
    check_equal(tried(host, SERVER, 1), [f"{SERVER} refuses RDMA connections on port 20049"])
    host.events(dict(seq=1, event="connected", role="client", peer=f"{SERVER}:777"))
    check_finds(host, SERVER, ("fault listener", "but RDMA is on port 777"))
    host.write({"/proc/fs/nfsd/portlist": "rdma 777\n"})
    check_contains(host.nfsrdma("doctor"), "Clients must mount with port=777.")


def test_calls_that_fail_or_are_slow(scratch):
    host = SampleHost(scratch)
    for trial, finding in (
            (dict(problem="lost"), ("fault rpc", "a NULL Call does not pass: lost")),
            (dict(problem="late", was_acknowledged=True), ("fault rpc", "nfsd does not answer")),
            (dict(small=[0.1], fabric=[0.1], problem="late", failed_large=True,
                  was_acknowledged=True),
             ("fault rpc", "small RPCs pass")),
            (dict(small=[0.001], fabric=[0.001]), ("skipped rpc", "large ones are not tried")),
            (dict(small=[0.05, 0.052, 0.6], fabric=[0.05, 0.05, 0.6], large=[0.1]),
             ("warning rpc", "is 52 ms (the longest of 3: 600 ms), of which the fabric takes at "
                             "least 50 ms"))):
        describe(host, trial=trial)
        check_finds(host, "", finding)
    describe(host, trial=dict(small=[0.3, 0.3, 0.4], fabric=[0.001, 0.2, 0.2], large=[0.1]))
    check_finds(host, "")


def test_slow_nfsd(scratch):
    host = SampleHost(scratch)
    for small, large, words in (([5.5], 0.1, "nfsd is slow"), ([0.6] * 3, 0.7, "nfsd is slow"),
                                ([0.001, 0.001, 5.5], 0.1, "nfsd is slow"),
                                ([0.001], 5.5, "in 5500 ms")):
        describe(host, trial=dict(small=small, fabric=[0.0001] * len(small), large=[large]))
        check_finds(host, "", ("warning rpc", words))


def test_delay_on_iwarp(scratch):
    host = SampleHost(scratch)
    host.write({"/sys/class/infiniband/rxe0/node_type": "4: RNIC\n"})
    check_finds(host, "")
    check_equal("the fabric takes" in host.nfsrdma("doctor"), False)
    describe(host, trial=dict(small=[0.1] * 9, fabric=[0.00001] * 9, large=[0.3]))
    check_finds(host, "", ("warning rpc", "is 100 ms"))


def test_export(scratch):
    host = SampleHost(scratch)
    missing, unknown = ("fault", "/srv: no such export"), ("unchecked", "/srv: no mountd")
    findings: Any
    for problems, findings in (
            ({"4:/srv": missing}, []),
            ({"4:/srv": missing, "3:/srv": missing}, [("fault export", "NFSv3, no such export")]),
            ({"4:/srv": missing, "3:/srv": unknown}, [("skipped export", "NFSv3, no mountd")])):
        describe(host, export_problems=problems)
        check_finds(host, f"{SERVER}:/srv", *findings)
    describe(host, trial=dict(problem="lost"))
    check_finds(host, f"{SERVER}:/srv", ("fault rpc", "lost"), ("skipped export", "once RPCs pass"))
