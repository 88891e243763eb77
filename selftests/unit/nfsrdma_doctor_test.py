# SPDX-License-Identifier: GPL-2.0-only
"""What nfsrdma doctor makes of a host. The scenarios in system/diagnoses test its real probes."""

import errno
import os

from .expect import check_equal, check_finds
from .sample_host import (CLIENT, CLIENT_DOWN, LISTENER, MANAGEMENT_QUEUES, MODULE_FILE, NFSD,
                          PORT, ROUTE, SERVER, SampleHost)

RPC_CLIENT = "/sys/kernel/debug/sunrpc/rpc_clnt/1"


def unreached():
    return [(f"skipped {name}", "no RDMA device reaches") for name in ("mtu", "listener")]


def test_healthy(scratch):
    check_equal(SampleHost(scratch).nfsrdma("doctor").splitlines(), [
        "ok      module: rpcrdma 0.2.0 (out of tree) is loaded.",
        "ok      module names: modprobe resolves rpcrdma, rpcrdma6, xprtrdma, svcrdma to "
        f"{MODULE_FILE}.",
        f"ok      kernel: Linux {os.uname().release} is of a tested series.",
        "ok      device: rxe0/1 is active on eth0.",
        "ok      management queue: the management queue of rxe0 works.",
        "ok      nfsd: nfsd listens for RDMA on port 20049.",
        "ok      limits: 1 of 220 connections to nfsd, 0 of 3072 NFSv4 clients, "
        "2 of 1024 IPv4 neighbours, 3 of 1024 IPv6 neighbours.",
        "ok      mount: /mnt uses RDMA.",
        f"ok      route: {SERVER} is reached through eth0 and rxe0/1.",
        f"ok      mtu: RoCE packets with 4096 bytes pass to {SERVER} and back.",
        f"ok      listener: {SERVER} accepts RDMA connections on port 20049.",
        f"ok      rpc: the round-trip time of a NULL Call to {SERVER} is 0.20 ms (the longest of "
        "3: 0.40 ms), of which the fabric takes at least 0.05 ms.",
        f"ok      rpc: a Call of 32.0 KiB in a Read chunk passes to {SERVER} in 0.50 ms.",
        "ok      round trip: the longest round-trip time of a client's last probe is 0.30 ms, to "
        "192.0.2.9.",
        "ok      counters: no error counter of rxe0/1 rose in 0 s.",
        "No fault found."])


def test_fault_comes_with_advice(scratch):
    *_, fault, advice, _, summary = SampleHost(scratch).nfsrdma("doctor nowhere", 1).splitlines()
    check_equal([fault, advice, summary], [
        "FAULT   route: the name 'nowhere' has no address.",
        "        Check its spelling, DNS and /etc/hosts.", "Faults found: 1."])


def test_no_device(scratch):
    host = SampleHost(scratch)
    host.remove("/sys/class/infiniband")
    check_finds(host, "", ("fault device", "has no RDMA device"),
                ("fault route", "uses eth0, which has no RDMA device"), *unreached())


def test_only_port_is_not_active(scratch):
    host = SampleHost(scratch)
    for state, words in (("1: DOWN", "is down on eth0"), ("2: INIT", "is not configured")):
        host.write({f"{PORT}/state": state})
        check_finds(host, "", ("fault device", words),
                    ("fault route", "uses rxe0/1, which is not active"), *unreached())


def test_spare_port_is_no_fault(scratch):
    host = SampleHost(scratch)
    host.write({"/sys/class/infiniband/mlx5_0/ports/2/state": "1: DOWN"})
    check_finds(host, "", ("warning device", "mlx5_0/2 is down"))


def test_infiniband_port_is_found_by_its_gid_and_has_no_mtu_check(scratch):
    host = SampleHost(scratch)
    host.write({f"{PORT}/link_layer": "InfiniBand", "/sys/class/net/ib0/type": "32",
                f"{PORT}/gids/0": "fe80:0000:0000:0000:0002:c903:000a:0b0c",
                "/sys/class/net/ib0/address": "80:00:00:48:fe:80:00:02:c9:03:00:0a:0b:0c"})
    host.answer(ROUTE, '[{"dev": "ib0"}]')
    host.addresses(ib0="192.0.2.2/24")
    host.largest_echo = 0
    check_finds(host, "")


def test_dead_management_queue(scratch):
    host = SampleHost(scratch)
    host.answer(MANAGEMENT_QUEUES, '[{"ifname": "rxe0", "state": "ERR"}]')
    check_finds(host, "", ("fault management queue", "of rxe0 is dead"))


def test_program_that_fails_skips_only_its_check(scratch):
    host = SampleHost(scratch)
    for output, status, words in (("no such option", 1, "'rdma' says: no such option"),
                                  ("link rxe0", 0, "did not print JSON")):
        host.answer(MANAGEMENT_QUEUES, output, status)
        check_finds(host, "", ("skipped management queue", words))


def test_nfsd_without_rdma(scratch):
    host = SampleHost(scratch)
    host.write({"/proc/fs/nfsd/portlist": "tcp 2049\n"})
    check_finds(host, "", ("fault nfsd", "has no RDMA listener"))
    host.write({"/proc/net/rpc/nfsd": "th 0 0\n"})
    check_finds(host, "")


def test_nfsd_that_holds_its_lock(scratch):
    """A FIFO blocks its reader. If one that stayed behind kept the output, this would hang."""
    host = SampleHost(scratch)
    host.path(f"{NFSD}/portlist").unlink()
    files = [host.path(f"{NFSD}/{name}") for name in ("threads", "portlist")]
    for file in files:
        os.mkfifo(file)
    try:
        check_finds(host, "", ("fault nfsd", "has held its lock for 10 s"),
                    ("skipped limits", "nfsd holds its lock"))
    finally:
        for file in files:
            os.close(os.open(file, os.O_RDWR))


def test_listener_without_its_device(scratch):
    host = SampleHost(scratch)
    host.connections(LISTENER | {"state": "idle"})
    check_finds(host, "", ("fault nfsd", "0.0.0.0:20049 has lost its device"))


def test_mount_that_fell_back_to_tcp(scratch):
    host = SampleHost(scratch)
    host.mounts(*((point, f"vers=4.2,proto=tcp,addr={SERVER}") for point in ("/first", "/mnt")))
    check_finds(host, "")
    host.write({"/run/mount/utab": f"SRC=server:/export TARGET=/mnt ATTRS=rdma,addr={SERVER}\n"})
    check_finds(host, "", ("fault mount", "/mnt asked for RDMA, but shares a TCP connection with "
                                          "/first"))


def test_lasting_outage(scratch):
    host = SampleHost(scratch)
    host.connections(CLIENT_DOWN)
    host.after_a_sleep()
    check_finds(host, "", ("fault reconnect", "down for 12.3 s: nothing listening on that port"))


def test_reconnect_in_passing_is_no_fault(scratch):
    host = SampleHost(scratch)
    host.connections(CLIENT_DOWN)
    host.after_a_sleep()
    host.connections(CLIENT, CLIENT_DOWN | {"id": 9})
    check_finds(host, "")


def test_outage_of_the_stock_module(scratch):
    host = SampleHost(scratch)
    host.load_stock()
    host.install_module(intree="Y")
    no_record = ("skipped calls", "the kernel's own rpcrdma module is loaded")
    check_finds(host, "", ("skipped reconnect", "with debugfs mounted"), no_record)
    info = f"netid: rdma\naddr:  {SERVER}\nport:  20049\nstate: "
    host.write({f"{RPC_CLIENT}/tasks": "1 0001\n", f"{RPC_CLIENT}/xprt/info": f"{info}0x12\n"})
    check_finds(host, "", no_record)
    host.write({f"{RPC_CLIENT}/xprt/info": f"{info}0x15\n"})
    host.after_a_sleep()
    check_finds(host, "", ("fault reconnect", f"RPCs wait for a connection to {SERVER}"),
                no_record)


def test_no_route(scratch):
    host = SampleHost(scratch)
    host.answer(ROUTE, "RTNETLINK answers: Network is unreachable", 2)
    check_finds(host, "", ("fault route", f"no route to {SERVER}"),
                ("skipped mtu", "unreachable"), ("skipped listener", "unreachable"))


def test_route_past_the_device(scratch):
    host = SampleHost(scratch)
    host.answer(ROUTE, '[{"dev": "eth1"}]')
    check_finds(host, "", ("fault route", "uses eth1, which has no RDMA device"), *unreached())


def test_path_mtu(scratch):
    host = SampleHost(scratch)
    for mtu, payload in ((9000, 4096), (4192, 4096), (4191, 2048), (1500, 1024)):
        host.write({"/sys/class/net/eth0/mtu": str(mtu)})
        host.largest_echo = payload + 40
        check_finds(host, "")
        host.largest_echo -= 1
        check_finds(host, "", ("fault mtu", f"MTU {mtu}, but RoCE packets with {payload} bytes"))


def test_server_that_ignores_pings(scratch):
    host = SampleHost(scratch)
    host.largest_echo = 0
    check_finds(host, "", ("skipped mtu", "does not answer a ping"))


def test_listener_of_a_named_server(scratch):
    host = SampleHost(scratch)
    host.names["filer"] = SERVER
    check_finds(host, "filer")
    check_finds(host, "filer -p 2049", ("fault listener", "refuses RDMA connections on port 2049"))
    host.listeners[f"{SERVER}:20049"] = errno.ETIMEDOUT
    check_finds(host, "filer", ("fault listener", "connect request (Connection timed out)"))
