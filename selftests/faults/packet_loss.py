# SPDX-License-Identifier: GPL-2.0-only
"""One packet in a hundred is lost, in both directions."""

import time

from rig.errors import check
from rig.faults import connects, packet_loss, writing


def run(case):
    with case.mounted(may_reconnect=True), writing(case) as load, packet_loss(case, 1):
        end = time.monotonic() + (5 if case.short else 60)
        while time.monotonic() < end:
            load.wait_for_progress()
        dropped = case.client.number(r"tc -s qdisc show dev eth0 | grep -oP 'dropped \K\d+'")
        check(dropped > 0, "no packet was lost")
        case.note(f"the client lost {dropped} packets, and reconnected {connects(case) - 1} times")
