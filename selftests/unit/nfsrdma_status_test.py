# SPDX-License-Identifier: GPL-2.0-only
"""nfsrdma status, and the command line."""

from .expect import check_contains, check_equal
from .sample_host import (CLIENT, CLIENT_DOWN, LISTENER, MIB, MOUNTED, OVER_RDMA, SERVED, SERVER,
                          SHARES, VISITOR, SampleHost, crowd)


def mounts_of_each(host):
    return [connection["mounts"] for connection in host.nfsrdma_json("status")["connections"]]


def test_table_is_the_default(scratch):
    check_equal(SampleHost(scratch).nfsrdma("").splitlines(), [
        "Module: rpcrdma 0.2.0 (out of tree) is loaded.",
        "ID  ROLE      ADDRESS          DEVICE  STATE        FOR     CREDITS  RPCS  RECONNECTS  "
        "MOUNTS",
        "1   listener  0.0.0.0:20049    any     listening    2 h     -        -     0           -",
        "2   client    192.0.2.1:20049  rxe0    established  61.5 s  3/64     1000  0           "
        "/mnt",
        "3   server    192.0.2.9:700    rxe0    established  900 ms  0/32     8     0           -",
        "",
        "The server's memory budget: 160.0 KiB of 1.2 GiB in use.",
        "SHARE        USED       LIMIT      WAITING  SHORTAGES",
        "connections  160.0 KiB  800.0 MiB  0        0",
        "credits      0 B        100.0 MiB  0        0",
        "messages     0 B        100.0 MiB  0        0",
        "transfers    0 B        200.0 MiB  0        0"])


def test_json(scratch):
    host = SampleHost(scratch)
    host.connections(CLIENT | {"device": "7", "future_key": -5})
    wanted = {"module": {"kind": "out-of-tree", "version": "0.2.0"},
              "connections": [CLIENT | {"device": "7", "future_key": -5, "mounts": ["/mnt"],
                                        "down": False, "last_error_text": "nothing has failed"}],
              "mounts": [{"point": "/mnt", "server": SERVER, "port": 20049}]}
    report = host.nfsrdma_json("status")
    check_equal(report.pop("peers")[0], MOUNTED | dict(
        down=0, rpcs_waiting=0, oldest_call_ms=250, last_error_text="nothing has failed"))
    check_equal([(line["role"], line["rpcs"]) for line in report.pop("totals")],
                [("server", 8), ("client", 1000)])
    check_equal(report, wanted)
    check_equal(host.nfsrdma("--json status"), host.nfsrdma("status --json"))


def test_connection_that_rpcs_wait_for_is_down(scratch):
    host = SampleHost(scratch)
    host.connections(CLIENT_DOWN)
    *_, row, error = host.nfsrdma("status", 1).splitlines()
    check_equal(row.split()[4:], ["down", "12.3", "s", "0/0", "1000", "1", "/mnt"])
    check_equal(error, "Last error of 2, 700 ms ago: nothing listening on that port.")


def test_peers_with_a_history(scratch):
    host = SampleHost(scratch)
    host.connections()
    host.peers(MOUNTED | {"connects": 2}, VISITOR | {"peer": "10.0.0.1", "connections": 0},
               VISITOR | dict(connections=0, connects=4, lost_connections=3, failed_attempts=2,
                              last_error="peer_disconnected", last_error_ms=5000))
    check_equal(host.nfsrdma("status").splitlines()[4:], [
        "PEER              CONNECTIONS  CONNECTS  LOST  FAILED ATTEMPTS  RPCS  FAILED RPCS",
        "server 192.0.2.1  1            2         0     0                1000  0",
        "client 192.0.2.9  0            4         3     2                8     0",
        "Last error with client 192.0.2.9, 5.0 s ago: the peer closed the connection."])


def test_connection_that_nothing_needs_is_idle(scratch):
    host = SampleHost(scratch)
    for change in ({"rpcs_waiting": 0}, {"outage_ms": 0}):
        host.connections(CLIENT_DOWN | change)
        check_equal(host.nfsrdma("status").splitlines()[2].split()[4:7], ["idle", "40", "ms"])


def test_listener_without_its_device_is_down(scratch):
    host = SampleHost(scratch)
    host.connections(LISTENER | {"state": "idle"})
    check_equal(host.nfsrdma_json("status", 1)["connections"][0]["down"], True)


def test_mounts_are_matched_by_address(scratch):
    host = SampleHost(scratch)
    host.connections(CLIENT, CLIENT | {"id": 5, "peer": "[fe80::1]:20049"})
    host.mounts(("/same", OVER_RDMA), ("/rpcbind", f"vers=3,proto=rdma,addr={SERVER}"),
                ("/port", OVER_RDMA.replace("20049", "20050")),
                ("/tcp", OVER_RDMA.replace("rdma", "tcp")),
                ("/six", "vers=4.2,proto=rdma6,port=20049,addr=fe80::1%eth0"))
    check_equal(mounts_of_each(host), [["/rpcbind", "/same"], ["/six"]])


def test_sysfs_tells_the_transports_of_one_server_apart(scratch):
    host = SampleHost(scratch)
    host.connections(CLIENT, CLIENT | {"id": 5, "xprt": 9})
    host.mounts(("/a", OVER_RDMA), ("/b", OVER_RDMA))
    host.write({"/sys/fs/nfs/0:50/nfs_client/switch/xprt-9-rdma/dstaddr": SERVER,
                "/sys/fs/nfs/0:51/nfs_client/switch/xprt-4-rdma/dstaddr": SERVER})
    check_equal(mounts_of_each(host), [["/b"], ["/a"]])


def test_odd_mount_point_cannot_drive_the_terminal(scratch):
    host = SampleHost(scratch)
    host.mounts((r"/a\040b\033[2J\377", OVER_RDMA))
    check_equal(mounts_of_each(host)[1], ["/a b\033[2J\\xff"])
    check_contains(host.nfsrdma("status"), "  /a b\\x1b[2J\\xff\n")


def test_budget_in_json(scratch):
    host = SampleHost(scratch)
    host.connections(SERVED, SERVED | {"id": 4, "budget_awaited": MIB})
    check_equal(host.nfsrdma_json("status")["budget"], {
        "size": 1200 * MIB, "shares": list(SHARES.values()),
        "waiters": [{"id": 4, "peer": "192.0.2.9:700", "budget_awaited": MIB}]})


def test_only_a_server_shows_the_budget(scratch):
    host = SampleHost(scratch)
    for line, shown in ((LISTENER, True), (SERVED, True), (CLIENT, False)):
        host.connections(line)
        check_equal("budget" in host.nfsrdma("status"), shown)


def test_text_names_a_few_waiters_and_json_all(scratch):
    host = SampleHost(scratch)
    host.budget(transfers={"waiting": 10_002})
    host.connections(SERVED, *crowd(10_000, budget_awaited=MIB),
                     *(SERVED | {"peer": f"[fd00::9]:{port}", "budget_awaited": MIB}
                       for port in (700, 701)))
    check_equal(host.nfsrdma("status").splitlines()[-1],
                "Clients that wait for memory: fd00::9 (2 connections), 10.0.0.1, 10.0.0.2, "
                "10.0.0.3, 10.0.0.4 and 9996 more.")
    check_equal(len(host.nfsrdma_json("status")["budget"]["waiters"]), 10_002)


def test_waiters_of_another_namespace(scratch):
    host = SampleHost(scratch)
    host.budget(transfers={"waiting": 2})
    check_contains(host.nfsrdma("status"), "wait for memory: none in this network namespace.")


def test_module_without_a_budget(scratch):
    host = SampleHost(scratch)
    host.load_module_without_budget()
    check_equal(len(host.nfsrdma("status").splitlines()), 5)
    check_equal(list(host.nfsrdma_json("status")), ["module", "connections", "mounts"])


def test_no_connection(scratch):
    host = SampleHost(scratch)
    host.connections()
    check_equal(host.nfsrdma("status").splitlines()[1:],
                ["There is no connection and no listener."])


def test_stock_module(scratch):
    host = SampleHost(scratch)
    host.load_stock()
    check_contains(host.nfsrdma("status"), "the kernel's own rpcrdma module is loaded",
                   f"/mnt is mounted over RDMA from {SERVER}.")


def test_no_module(scratch):
    host = SampleHost(scratch)
    host.unload()
    check_equal(host.nfsrdma("status"), "Module: no rpcrdma module is loaded.\n")


def test_wrong_command_line(scratch):
    host = SampleHost(scratch)
    for arguments, complaint in (("stats", "invalid choice"), ("top -d 0", "from 0.1 to 3600"),
                                 ("top -n x", "'x' is not a whole number"),
                                 ("doctor -p 65536", "from 1 to 65535"),
                                 ("doctor --module server", "not allowed with")):
        check_equal(host.nfsrdma(arguments, 2, complaint), "")
