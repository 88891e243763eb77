# SPDX-License-Identifier: GPL-2.0-only
"""A blackout exhausts the device's retries; the log says so, and the mount resumes afterwards."""

import time

from guest.pair import OUR_CLIENT
from lib.errors import check
from lib.record import Log
from system.support.faults import connects, packet_loss, prepare_for_loss, writing

PAIRINGS = OUR_CLIENT
BLACKOUT_SECONDS = 20


def run(case):
    prepare_for_loss(case)
    case.reload()
    log = Log(case.client)
    # With more RPCs, soft-RoCE's first retry would repeat a registration, fail, and not say so.
    with case.mounted(may_reconnect=True), writing(case, 1):
        with packet_loss(case, 100):
            end = time.monotonic() + (0 if case.short else BLACKOUT_SECONDS)
            case.note(log.wait_for(f"{case.server.address}:20049 on rxe0", "retries exhausted",
                                   "packet loss, an MTU mismatch or a dead peer"))
            time.sleep(max(0, end - time.monotonic()))
            check(connects(case) == 1, "the client reconnected through a blackout")
        log.wait_for("connected again")
