# SPDX-License-Identifier: GPL-2.0-only
"""One packet in a hundred is lost, in both directions."""

import time

from system.support.faults import connects, packet_loss, prepare_for_loss, writing


def dropped(case):
    return case.client.number(r"tc -s qdisc show dev eth0 | grep -oP 'dropped \K\d+'")


def run(case):
    prepare_for_loss(case)
    before = dropped(case)
    with case.mounted(may_reconnect=True), writing(case) as load, packet_loss(case, 1):
        end = time.monotonic() + (5 if case.short else 60)
        while time.monotonic() < end or dropped(case) == before:
            load.wait_for_progress()
        case.note(f"the client lost {dropped(case) - before} packets, and reconnected "
                  f"{connects(case) - 1} times")
