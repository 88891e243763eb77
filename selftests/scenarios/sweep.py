# SPDX-License-Identifier: GPL-2.0-only
"""Reads and writes around every threshold, buffered and direct, from unaligned buffers."""

import json
from itertools import cycle

from rig.case import SYSCTLS
from rig.errors import check
from rig.host import TOOLS

PAGE = 4096
MIB = 1 << 20
# The transport header and the RPC and NFS headers fit in this much.
HEADER_ROOM = 400
# Their lengths are coprime, so a run of sizes meets every combination.
FILE_SKEWS = (0, 1, 2, 2047, PAGE - 1)
BUFFER_SKEWS = (0, 1, 2, 3, 512, PAGE - 3, PAGE - 1)


def around(*sizes):
    return [size + step for size in sizes for step in range(-4, 5)]


def sizes_to_try(case):
    """Returns those of which a sample may do, and those that are always tried."""
    limits = case.client.run(f"cat {SYSCTLS}/rdma_max_inline_{{read,write}}").split()
    server_limit = case.server.number(f"cat {SYSCTLS}/svc_rdma/max_req_size")
    thresholds = sorted({min(int(limit), server_limit) for limit in limits})
    mtu = case.client.number(f"""
        interface=$(ip -o route get {case.server.address} | grep -oP 'dev \\K\\S+')
        cat /sys/class/net/$interface/mtu""")
    case.note(f"inline thresholds {thresholds}, MTU {mtu}")

    dense = [size for limit in thresholds for size in range(limit - HEADER_ROOM, limit)]
    # RoCE's path MTU is 1024 or 4096 on the usual Ethernet MTUs.
    dense += around(*sorted({5, 512, 1024, 2048, PAGE, 2 * PAGE, 3 * PAGE, mtu, server_limit,
                             *map(int, limits)}))
    dense += around(32 * PAGE)
    large = [31 * PAGE + 1, 32 * PAGE, 33 * PAGE - 1, MIB - 1, MIB + 1]
    if not case.short:
        large += [64 * PAGE + 2, MIB - PAGE + 1, MIB, MIB + PAGE + 3]
    return dense, large


def lay_out(sizes):
    """Gives each size its own pages of one file."""
    extents, page = [], 0
    for size, file_skew, buffer_skew in zip(sizes, cycle(FILE_SKEWS), cycle(BUFFER_SKEWS)):
        extents.append((page * PAGE + file_skew, size, buffer_skew))
        page += (file_skew + size) // PAGE + 1
    return extents


def plan(case):
    """Returns (name, direct, extents) for each file."""
    dense, large = sizes_to_try(case)
    # The strides are odd, so that a sample still has every length of XDR pad.
    direct, buffered, tails = (7, 31, 101) if case.short else (1, 5, 37)
    files = [("direct", True, lay_out(dense[::direct] + large)),
             ("buffered", False, lay_out(dense[::buffered] + large))]
    if not case.short:
        files.append(("aligned", True, [(0, 32 * PAGE, 0), (MIB, MIB, 0)]))
    # The last READ of a file is short, and is the only buffered one that ends within a page.
    files += [(f"tail{number}", number % 3 == 0, [(0, size, number)])
              for number, size in enumerate(dense[::tails])]
    return files


def perform(host, directory, steps):
    host.run(f"cd {directory}; {TOOLS}/extents.py", 300, json.dumps(steps).encode())


def run(case):
    files = plan(case)
    case.note(f"{sum(len(extents) for _, _, extents in files)} extents, each read and written")
    perform(case.server, case.on_server,
            [("write", f"{name}.in", False, extents) for name, _, extents in files])
    before = {name: case.server_counter(name) for name in ("read", "write")}
    with case.mounted():
        perform(case.client, case.on_client,
                [(action, f"{name}.{suffix}", direct, extents)
                 for name, direct, extents in files
                 for action, suffix in (("read", "in"), ("write", "out"))])
        perform(case.server, case.on_server,
                [("audit", f"{name}.out", False, extents) for name, _, extents in files])
        transport = case.stats().transport
        for field in ("read_segments", "write_segments", "total_rdma_rep"):
            check(transport[field] > 0, f"the client's {field} is 0: {transport}")
        for name, count in before.items():
            check(case.server_counter(name) > count, f"the server's rdma_stat_{name} did not move")
