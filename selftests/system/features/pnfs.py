# SPDX-License-Identifier: GPL-2.0-only
"""A mount over TCP moves its data over RDMA, when a pNFS layout names such a data server."""

from guest.pair import EXPORT_OPTIONS
from lib.errors import check, wait_until
from lib.host import TOOLS
from lib.record import connections

VERSIONS = ("4.1", "4.2")
# Debian's nfsd has no flexfile layouts.
KERNELS = ("debug",)
PAIRINGS = ("ours/ours", "ours/stock")
SPENDS_GUESTS = True
PROXY_PORT = 2050
SIZE = 1_234_567


def run(case):
    server, pair = case.server, case.pair
    # The layout has the port that its request came to.
    server.run(f"""
        echo rdma 2049 >/proc/fs/nfsd/portlist
        exportfs -o {EXPORT_OPTIONS},pnfs,insecure '*:{pair.export}'""")
    proxy = server.start(f"{TOOLS}/netid_proxy.py {server.address} {PROXY_PORT}")
    wait_until(lambda: server.run(f"ss -Hltn sport {PROXY_PORT}"), "the proxy to listen")

    pair.mount(case.version, f"proto=tcp,port={PROXY_PORT}")
    case.check_round_trip("laid_out", SIZE)
    lines = connections(case.client, "client")
    check(len(lines) == 1 and lines[0]["peer"] == f"{server.address}:2049"
          and min(int(lines[0]["bytes_sent"]), int(lines[0]["bytes_received"])) > SIZE,
          f"wanted all data on one connection to the data server: {lines}")
    pair.unmount()
    proxy.wait()
    wait_until(lambda: not connections(case.client, "client"), "the data server's transport to go")
