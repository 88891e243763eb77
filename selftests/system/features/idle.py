# SPDX-License-Identifier: GPL-2.0-only
"""The client closes a connection after 5 idle minutes, without a word, and reopens it on demand."""

import time

from lib.errors import check, wait_until
from lib.record import Log
from system.support.faults import connects, module_objects

# NFSv4 renews its lease.
VERSIONS = ("3",)
IDLE_SECONDS = 300


def run(case):
    # After another scenario's outage, the first connection would be logged as its end.
    case.reload()
    logs = [Log(host) for host in case.ours()]
    with case.mounted(may_reconnect=True):
        case.check_round_trip("before", 1)
        time.sleep(IDLE_SECONDS - 20)
        check(module_objects(case.client), "the connection was closed early")
        wait_until(lambda: not module_objects(case.client), "the idle connection to close", 80)
        case.check_round_trip("after", 1)
        check(connects(case) == 2, f"{connects(case)} connections")
    check(not any(log.lines() for log in logs), "an idle close was logged")
