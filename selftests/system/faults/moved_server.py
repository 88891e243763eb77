# SPDX-License-Identifier: GPL-2.0-only
"""The server's address has gone and RPCs wait. The admin writes the new one to dstaddr."""

import time

from lib.host import TOOLS
from lib.record import Events
from system.support.addresses import remove_address, wait_until_unused
from system.support.case import TRANSPORTS
from system.support.faults import black_hole, check_no_stall
from system.support.transports import WAITING, timed_write, transport_to, wait_for_rpcs

VERSIONS = ("3",)
PAIRINGS = ("ours/ours", "ours/stock")
OLD_ADDRESS = "192.0.2.14"
LIMIT = 5
# From then on, an attempt to connect may last 10 s.
LONG_OUTAGE = 22


def disconnect_idle_mount(case):
    case.client.run(f"echo {OLD_ADDRESS} | tee {TRANSPORTS}/dstaddr")
    wait_until_unused(case.server, OLD_ADDRESS)


def check_move(case, outage, seconds):
    transport, events = transport_to(case, OLD_ADDRESS), Events(case.client)
    users = case.client.start(
        f"{TOOLS}/statfs_at_once.py {WAITING} {case.pair.mount_point}; echo $EPOCHREALTIME")
    wait_for_rpcs(case, transport)
    events.wait_for("connect_failed")
    time.sleep(seconds)
    users.check_running()
    start, end = timed_write(case, f"{transport}/dstaddr", case.server.address)
    check_no_stall(case, f"writing dstaddr {outage}", end - start, LIMIT)
    check_no_stall(case, "from then until the RPCs had ended", float(users.wait()) - end, LIMIT)


def run(case):
    case.server.run(f"ip address add {OLD_ADDRESS}/24 dev eth0")
    with case.mounted(may_reconnect=True, server=OLD_ADDRESS):
        if not case.short:
            disconnect_idle_mount(case)
            with black_hole(case, OLD_ADDRESS):
                check_move(case, "late in a silent outage", LONG_OUTAGE)
        disconnect_idle_mount(case)
        remove_address(case.server, OLD_ADDRESS)
        check_move(case, "once the address has gone", 0)
        case.check_round_trip("moved")
