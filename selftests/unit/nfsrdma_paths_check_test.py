# SPDX-License-Identifier: GPL-2.0-only
"""nfsrdma paths check, against mock servers and through a mock of librdmacm."""

import subprocess
from pathlib import Path

from .expect import check_contains, check_equal
from .mock_nfs import ACCES, MockNfs, serving
from .sample_host import PATHS_FILE, SampleHost

HERE, THERE = ("127.0.18.1", "127.0.18.2"), ("127.0.18.10", "127.0.18.11")
PAIRS = f"paths = {HERE[0]} {THERE[0]}\n  {HERE[1]} {THERE[1]}\n"


def client(scratch):
    host = SampleHost(scratch)
    host.addresses(eth0=f"{HERE[0]}/8 {HERE[1]}/8 ::1/128")
    host.write({PATHS_FILE: f"[server {THERE[0]}]\n{PAIRS}"})
    subprocess.run(["gcc", "-Wall", "-Werror", "-shared", "-fPIC", "-o",
                    host.path("/lib/librdmacm.so.1"), Path(__file__).with_name("mock_rdmacm.c")],
                   check=True)
    return host


def run(host, first, second=None, *, status, vers="4.2", export=""):
    """Without vers, nothing is mounted. Whatever happens, no state may be left."""
    mocks = {THERE[0]: first, THERE[1]: second or first}
    with serving(host, mocks) as port:
        host.mounts(*[("/mnt", f"vers={vers},proto=rdma,port={port},addr={THERE[0]}")] * bool(vers))
        said = host.nfsrdma(f"paths check {export}" + ("" if vers else f" -p {port}"), status)
    check_equal([mock.state for mock in mocks.values()], [{}, {}])
    return said


def test_one_server(scratch):
    mock = MockNfs(delays=1)
    check_equal(run(client(scratch), mock, status=0).splitlines()[1:], [
        *(f"ok        {local} -> {remote} over {transport}: the server answers."
          for local, remote in zip(HERE, THERE) for transport in ("TCP", "RDMA")),
        "ok        every pair reaches the same server, owner 'filer' in scope 'filer'.",
        "ok        every pair reaches the same export /export.", "All paths pass."])
    check_equal(mock.seen, {(local, transport) for local in HERE for transport in ("tcp", "rdma")})


def test_servers_of_each_version(scratch):
    host = client(scratch)
    for minors, vers, words in (((2,), "4.2", "owner"), ((1,), "3", "owner"),
                                ((0,), "4.0", "file handles"), ((), "3", "file handles")):
        check_contains(run(host, MockNfs(minors=minors), status=0, vers=vers), words)
        check_contains(run(host, MockNfs(minors=minors), status=0, vers="", export="/export"),
                       words)


def test_clone_is_another_server(scratch):
    host = client(scratch)
    check_contains(run(host, MockNfs(), MockNfs(owner=b"clone"), status=1),
                   f"FAULT     not the same server: {HERE[1]} -> {THERE[1]} over TCP reaches owner "
                   "'clone'")
    check_contains(run(host, MockNfs(minors=()), MockNfs(minors=(), fsid=b"B"), status=1, vers="3"),
                   "not the same server: /export has another file handle")


def test_pairs_that_all_miss_the_mounted_server(scratch):
    host = client(scratch)
    host.write({PATHS_FILE: f"[server {THERE[0]}]\npaths = {HERE[1]} {THERE[1]}"})
    run(host, MockNfs(), status=0)
    check_contains(run(host, MockNfs(), MockNfs(owner=b"clone"), status=1),
                   f"but any -> {THERE[0]} over TCP reaches owner 'filer'")


def test_export_that_differs(scratch):
    host = client(scratch)
    for vers in ("3", "4.1"):
        check_contains(run(host, MockNfs(), MockNfs(fsid=b"B"), status=1, vers=vers),
                       "not the same export: /export has another file handle")
        check_contains(run(host, MockNfs(rights={HERE[1]: 3}), status=1, vers=vers),
                       f"grants read+lookup to {HERE[1]}")
        check_contains(run(host, MockNfs(statuses={HERE[1]: ACCES}), status=1, vers=vers),
                       f"FAULT     {HERE[1]} -> {THERE[1]} over RDMA: /export: permission denied")
    check_contains(run(host, MockNfs(), status=1, export="/other"), "/other: no such export")


def test_what_cannot_be_checked_is_no_pass(scratch):
    host = client(scratch)
    check_contains(run(host, MockNfs(), status=3, vers=""), "name an export", "this is no pass")
    check_contains(run(host, MockNfs(minors=()), status=3, vers=""), "without NFSv4.1, only")
    check_contains(run(host, MockNfs(statuses={HERE[1]: 10016}), status=3), "such as Kerberos")
    host.is_root = False
    check_contains(run(host, MockNfs(), status=3), "for want of a reserved port")
    host.is_root = True
    host.write({"/lib/no-provider": ""})
    check_contains(run(host, MockNfs(), status=3), "over RDMA: librdmacm cannot use the device")
    host.nfsrdma("paths check 127.0.18.99:/export", 3, "has no section for 127.0.18.99")
    host.nfsrdma("paths check export", 2, "neither /PATH nor SERVER:/PATH")
    host.path(PATHS_FILE).unlink()
    host.nfsrdma("paths check", 3, "nothing was checked")


def test_pair_that_fails(scratch):
    host = client(scratch)
    check_contains(run(host, MockNfs(), MockNfs(minors=(0,), cuts_replies=True), status=1),
                   "Reply is cut short")
    host.write({"/lib/silent": ""})
    host.addresses(eth0=f"{HERE[0]}/8")
    check_contains(run(host, MockNfs(), status=1), "over RDMA: Connection timed out",
                   f"over TCP: this host does not have {HERE[1]}")
    host.addresses(eno1=f"{HERE[0]}/8 {HERE[1]}/8")
    host.mocks = {"none": 1}
    check_contains(host.nfsrdma("paths check", 1), "over TCP: Connection refused",
                   "over RDMA: eno1 has no RDMA device")


def test_ipv6_and_json(scratch):
    host = client(scratch)
    host.write({PATHS_FILE: f"[server {THERE[0]}]\n{PAIRS}[server ::1]\npaths = ::1 ::1"})
    with serving(host, {"::1": MockNfs(minors=())}) as port:
        report = host.nfsrdma_json(f"paths check -p {port} [::1]:/export")
    (server,) = report["servers"]
    check_equal((report["level"], server["server"], server["port"]), ("ok", "::1", port))
    check_equal(server["connections"][1], dict(
        local="::1", remote="::1", transport="rdma", level="ok", problems=[], owner=None,
        scope=None, exports=[dict(export="/export", version=3, handle=b"A/export".hex(),
                                  rights=["read", "lookup", "modify", "extend", "delete"])]))
