# SPDX-License-Identifier: GPL-2.0-only
"""A blackout exhausts the device's retries; the log says so, and the mount resumes afterwards."""

import time

from rig.errors import check
from rig.faults import Log, connects, packet_loss, writing

BLACKOUT_SECONDS = 20


def run(case):
    log = Log(case.client)
    with case.mounted(may_reconnect=True), writing(case):
        with packet_loss(case, 100):
            end = time.monotonic() + (0 if case.short else BLACKOUT_SECONDS)
            log.wait_for("retries exhausted: packet loss or a dead peer")
            time.sleep(max(0, end - time.monotonic()))
        check(connects(case) <= 2, "the client reconnected through a blackout")
