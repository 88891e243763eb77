# SPDX-License-Identifier: GPL-2.0-only
"""The smallest, the largest and odd inline sizes work against each other."""

from itertools import product

from lib.errors import check
from lib.record import connections
from system.support.case import SYSCTLS
from system.support.extents import lay_out, transfer
from system.support.faults import setting

CLIENT_SIZES = (1024, 3000, 65536)
SERVER_SIZES = (4096, 9999, 65536)
# The client's Receive and Send, and the server's.
SAMPLE = ((1024, 65536, 9999), (65536, 1024, 4096), (65536, 65536, 65536))


def check_agreement(host, role, send, receive):
    line = connections(host, role)[-1]
    check((int(line["inline_send"]), int(line["inline_receive"])) == (send, receive),
          f"wanted {send} and {receive}: {line}")


def run(case):
    combinations = SAMPLE if case.short else product(CLIENT_SIZES, CLIENT_SIZES, SERVER_SIZES)
    for read, write, both in combinations:
        calls, replies = (min(size, both) // 1024 * 1024 for size in (write, read))
        with (setting(case.client, f"{SYSCTLS}/rdma_max_inline_read", read),
              setting(case.client, f"{SYSCTLS}/rdma_max_inline_write", write),
              setting(case.server, f"{SYSCTLS}/svc_rdma/max_req_size", both), case.mounted()):
            sizes = [limit - below for limit in {calls, replies} for below in range(0, 400, 33)]
            transfer(case, [(f"{read}-{write}-{both}", True, lay_out([1, *sizes, 140_001]))])
            if case.pairing.client == "ours":
                check_agreement(case.client, "client", calls, replies)
            if case.pairing.server == "ours":
                check_agreement(case.server, "server", replies, calls)
