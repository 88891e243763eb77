# SPDX-License-Identifier: GPL-2.0-only
"""nfsd restarts again and again, and each time the client is back at once."""

import statistics

from guest.pair import RDMA_PORT
from lib.errors import check
from system.support.faults import check_deadline, connects, time_to_traffic, writing

# NFSv4 would spend the time in grace periods.
VERSIONS = ("3",)
ROUND = 20


def restart(case, pause):
    """Returns the time from listening to the first message. The threads come first, since starting
    them takes long under emulation."""
    return time_to_traffic(
        case, case.server, f"echo rdma {RDMA_PORT} >/proc/fs/nfsd/portlist",
        preparation=f"rpc.nfsd 0; sleep {pause}; echo 8 >/proc/fs/nfsd/threads")


def run(case):
    # The pauses fall on all phases of the client's attempts.
    pauses = [0, 0.3, 1.1] if case.short else [15, *(number % 7 * 0.04 for number in range(199))]
    delays = []
    with case.mounted(may_reconnect=True):
        for first in range(0, len(pauses), ROUND):
            with writing(case):
                delays += [restart(case, pause) for pause in pauses[first:first + ROUND]]
        check(connects(case) > len(pauses), f"only {connects(case)} connections")
    case.note(f"{len(delays)} restarts; median {statistics.median(delays):.2f} s to the first Call")
    check_deadline(case, "the slowest reconnect", max(delays), 0.5)
    case.pair.stop_nfsd()
    case.pair.start_nfsd()
