# SPDX-License-Identifier: GPL-2.0-only
"""A stock client works with inline sizes that are not whole KiB, and so cannot be announced."""

from system.io.sweep import HEADER_ROOM
from system.support.case import SYSCTLS
from system.support.extents import before_the_end, lay_out, read, transfer
from system.support.faults import setting

PAIRINGS = ("stock/ours", "stock/stock")
# The client's Receive and Send.
SIZES = ((1500, 4096), (4095, 2047), (4096, 3840), (5000, 1500), (8191, 8191))


def sizes_in_doubt(limit):
    """The client announces the limit rounded down, but may itself go by the whole of it."""
    return range(limit // 1024 * 1024 - HEADER_ROOM, limit, 37)


def run(case):
    with setting(case.client, f"{SYSCTLS}/rdma_max_inline_read", 3840), case.mounted():
        # On NFSv3 these Replies exceed 3072 bytes, and by 3840 they need no chunk.
        extents = lay_out(range(2928, 3488 + 1, 7 if case.short else 1))
        read(case, [("tuned", True, before_the_end(extents))])
    for receive, send in SIZES:
        with (setting(case.client, f"{SYSCTLS}/rdma_max_inline_read", receive),
              setting(case.client, f"{SYSCTLS}/rdma_max_inline_write", send), case.mounted()):
            sizes = sorted({*sizes_in_doubt(receive), *sizes_in_doubt(send)})
            transfer(case, [(f"{receive}-{send}", True, before_the_end(lay_out(sizes)))])
