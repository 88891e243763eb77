# SPDX-License-Identifier: GPL-2.0-only
"""No route and no host are told apart, and repeats are counted. Any user can read about it."""

import time

from lib.errors import check, wait_until
from lib.record import NFSRDMA, Log, doctor_finds
from system.support.case import SCRATCH

VERSIONS = ("3",)
PAIRINGS = ("ours/ours",)
LOG_INTERVAL = 30


def fail_to_mount(case, server):
    case.client.run(f"! {case.pair.mount_command('4.2', 'clientaddr=0.0.0.0', server)}")


def run(case):
    client = case.client
    case.reload()
    log = Log(client)
    client.run("ip route add unreachable 203.0.113.0/24")
    doctor_finds(client, "203.0.113.1", "route", "no route")
    follower = client.start(f"echo $$ >{SCRATCH}/pid; exec setpriv --reuid 65534 --clear-groups "
                            f"{NFSRDMA} events -f >{SCRATCH}/followed")
    for server in ("198.51.100.1", "198.51.100.1", "198.51.100.1", "203.0.113.1"):
        fail_to_mount(case, server)
    again = time.monotonic() + LOG_INTERVAL
    check([line.split()[2] for line in log.lines() if "no route" in line]
          == ["198.51.100.1:20049:", "203.0.113.1:20049:"], f"{log.lines()}")
    client.run("ip route del unreachable 203.0.113.0/24")

    fail_to_mount(case, "192.0.2.99")
    case.note(log.wait_for("192.0.2.99:20049", "no host answers for this address"))
    wait_until(lambda: "Could not connect to server 192.0.2.99:20049: no host answers"
               in client.run(f"cat {SCRATCH}/followed"), "nfsrdma events -f to say so")
    follower.check_running()
    client.run(f"kill $(cat {SCRATCH}/pid)")
    report = client.run(f"setpriv --reuid 65534 --regid 65534 --clear-groups "
                        f"{NFSRDMA} doctor {case.server.address}")
    check("skipped mtu: sending a ping needs root" in report, report)

    time.sleep(max(0, again - time.monotonic()))
    fail_to_mount(case, "198.51.100.1")
    case.note(log.wait_for("198.51.100.1:20049", "more since the last report"))
