# SPDX-License-Identifier: GPL-2.0-only
"""Two links of equal, capped rate carry nearly twice as much as one, in equal shares."""

import time

from guest.pair import OUR_CLIENT
from lib.errors import check
from lib.two_links import FIRST, LINKS, SECOND
from system.support.paths import TWO_PORTS, moves, reading, with_paths

PAIRINGS = OUR_CLIENT
MACHINE = TWO_PORTS
KERNELS = ("stock",)
# So low that the links are the limit, if the two guests have two cores to themselves.
RATE = "rate 6mbit"


def sample(case):
    """The time, the bytes that the client has read, and those that each link has brought."""
    clock, *carried = map(float, case.client.run("""
        echo $EPOCHREALTIME
        cat /sys/class/net/eth[01]/statistics/rx_bytes
        awk '$1 == "bytes:" { print $6 }' /proc/self/mountstats""").split())
    return clock, carried.pop(), *carried


def measure(case, links, connections):
    with (with_paths(case, [link.path for link in links]),
          FIRST.shaped([case.server], RATE), SECOND.shaped([case.server], RATE),
          case.mounted(f"nconnect={connections}"), reading(case, 12, 16 << 10, 0)):
        before = sample(case)
        time.sleep(4 if case.short else 8)
        seconds, read, *carried = (end - start for start, end in zip(before, sample(case)))
        check(moves(case) == 0, "a full link was taken for a dead one")
    return read / seconds, carried[0] / sum(carried)


def run(case):
    alone, _ = measure(case, [FIRST], 2)
    case.note(f"one link: {alone * 8 / 1e6:.1f} Mbit/s")
    for connections in (2, 4):
        rate, share = measure(case, LINKS, connections)
        case.note(f"nconnect={connections}: {rate / alone:.2f} times one link, "
                  f"{share:.0%} on the first")
        check(rate >= 1.8 * alone and 0.4 <= share <= 0.6, "the links are not both used in full")
