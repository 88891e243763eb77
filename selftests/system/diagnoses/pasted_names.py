# SPDX-License-Identifier: GPL-2.0-only
"""The doctor takes what admins paste, and knows why their mount command failed."""

import contextlib

from lib.errors import check
from lib.record import doctor_finds, nfsrdma
from system.support.addresses import remove_address
from system.support.causes import changed, run_each
from system.support.filters import JUMBO_FRAMES, filtering

VERSIONS = ("3",)
PAIRINGS = ("ours/ours",)
# The debug kernel has no traffic policing.
KERNELS = ("stock",)


def doctor_says(host, arguments, *parts):
    report = " ".join(nfsrdma(host, f"doctor {arguments}").split())
    check(all(part in report for part in parts), f"wanted {parts} in:\n{report}")
    return report


@contextlib.contextmanager
def ipv6(case, prefix):
    addresses = {case.server: f"{prefix}::1", case.client: f"{prefix}::2"}
    case.pair.on_both(lambda host: host.run(f"ip address add {addresses[host]}/64 dev eth0 nodad"))
    yield
    case.pair.on_both(lambda host: remove_address(host, addresses[host], 64))


def test_export_and_mount_point(case):
    server = case.server.address
    doctor_says(case.client, f"{server}:{case.pair.export}", "is open to this host",
                "No fault found")
    case.note(doctor_finds(case.client, f"{server}:/nowhere", "export", "/nowhere", "exportfs -v"))
    with case.mounted():
        case.client.run(f"ls {case.on_client}")
        doctor_says(case.client, case.on_client, f"a NULL Call to {server}", "No fault found")


def test_refused_mounts_and_the_right_port(case):
    server = case.server.address
    for _ in range(2):
        case.client.run(f"! {case.pair.mount_command('4.2', 'port=2049')}")
    report = doctor_says(case.client, "", "warning recent: ", f"with server {server}:2049",
                         "failed attempts", "nothing listening", f"doctor {server}:2049")
    check("No fault found" not in report, report)
    report = doctor_finds(case.client, f"{server}:2049", "listener", "RDMA is on port 20049")
    case.note(report)
    check("restart" not in report, report)


def test_name_with_only_ipv6(case):
    with ipv6(case, "2001:db8"), changed(case.client, "echo 2001:db8::1 six >>/etc/hosts",
                                         "sed -i '/ six$/d' /etc/hosts"):
        case.note(case.client.run(f"! {case.pair.mount_command('4.2', server='six')} 2>&1"))
        doctor_says(case.client, f"six:{case.pair.export}", "proto=rdma6", "is open to this host")
        with case.mounted("proto=rdma6", server="[2001:db8::1]"):
            case.client.run(f"ls {case.on_client}")
            report = doctor_says(case.client, "'[2001:db8::1]'", "a NULL Call to 2001:db8::1")
            check("warning address" not in report, report)


def test_link_local_mtu_mismatch(case):
    with ipv6(case, "fe80"), case.mounted("proto=rdma6", server="[fe80::1%eth0]"):
        case.client.run(f"ls {case.on_client}")
        doctor_says(case.client, "'[fe80::1%eth0]:20049'", "in a Read chunk passes")
        with filtering(case.server, JUMBO_FRAMES):
            report = doctor_finds(case.client, "", "mtu", "eth0 has MTU 9000", "fe80::1%")
        case.note(report)
        check("skipped" not in report and "small RPCs pass" in report, report)


def run(case):
    case.reload()
    return run_each(case, globals())
