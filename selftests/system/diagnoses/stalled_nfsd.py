# SPDX-License-Identifier: GPL-2.0-only
"""With a frozen export both doctors blame nfsd, also once timeouts have replaced the connection."""

import re

from lib.errors import check, wait_until
from lib.record import connections, doctor_finds, install_nfsrdma, nfsrdma
from system.support.causes import blames
from system.support.disk import frozen_export, slow_export, stuck_threads
from system.support.faults import connects

# NFSv4 does not time out on a connection that is up.
VERSIONS = ("3",)
PAIRINGS = ("ours/ours",)
THREADS = 8
VERDICT = "the fabric is fine, but nfsd does not answer"


def wait_for_age(case, seconds):
    wait_until(lambda: int(connections(case.client, "client")[0]["oldest_call_ms"])
               > 1000 * (seconds + 1), f"a Call to be {seconds} s old", seconds + 30)


def start_writers(case, count):
    return case.client.start(f"""
        for number in $(seq {count}); do
            dd if=/dev/zero of={case.on_client}/file bs=4k seek=$number count=1 oflag=direct \\
                conv=nocreat,notrunc status=none &
        done
        wait""")


def check_both(case, *server_says):
    """At once, since the kernel warns of a thread that is stuck for 120 s."""
    says = {case.client: [case.server.address], case.server: [case.client.address, *server_says]}
    reports = case.pair.on_both(lambda host: doctor_finds(host, "", "calls", VERDICT, *says[host]))
    for report in reports:
        case.note(report)
    return reports


def all_threads(case):
    with case.mounted("timeo=300,actimeo=600", may_reconnect=True):
        case.client.run(f"touch {case.on_client}/file")
        with frozen_export(case):
            writers = start_writers(case, 2 * THREADS)
            wait_until(lambda: stuck_threads(case) == THREADS, "all nfsd threads to get stuck")
            wait_for_age(case, 45)
            check(connects(case) > 1, "the timeout did not replace the connection")
            for report in check_both(case, "all 8 threads are busy"):
                seconds = re.search(r"has waited (at least )?(\d+)\.\d s", report)
                check(seconds and int(seconds[2]) >= 45, f"the age did not survive:\n{report}")
        writers.wait()
        for host in case.ours():
            check("calls:" not in nfsrdma(host, "doctor"), f"the {host.name} still sees a stall")


def one_thread(case):
    """The other threads drop each copy of the WRITE, and answer the doctor's Calls."""
    with case.mounted("timeo=120,actimeo=600", may_reconnect=True):
        case.client.run(f"touch {case.on_client}/file")
        with frozen_export(case):
            with (blames(case.server, "call_dropped", "a stuck export"),
                  blames(case.server, "peer_disconnected", "longer than its timeo"),
                  blames(case.client, "reply_timeout", "storage")):
                writers = start_writers(case, 1)
            wait_for_age(case, 20)
            check("FAULT   rpc" not in check_both(case)[0], "a free thread did not answer")
        writers.wait()


def run(case):
    case.reload()
    case.pair.on_both(install_nfsrdma)
    with slow_export(case):
        all_threads(case)
        one_thread(case)
