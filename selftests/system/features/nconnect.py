# SPDX-License-Identifier: GPL-2.0-only
"""nconnect=16 makes 16 connections, and each carries data."""

from lib.errors import check
from system.support.faults import writing


def run(case):
    with case.mounted("nconnect=16"):
        with writing(case, 16):
            case.check_round_trip("striped", 4_000_001)
        transports = case.stats().transports
        check(len(transports) == 16 and all(one["rpcreceives"] > 1 for one in transports),
              f"Replies for each transport: {[one['rpcreceives'] for one in transports]}")
        accepted = case.server.number("rdma resource show cm_id state CONNECT | wc -l")
        check(accepted == 16, f"the server has {accepted} connections")
