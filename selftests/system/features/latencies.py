# SPDX-License-Identifier: GPL-2.0-only
"""The server's histograms tell a slow disk from a delayed link. The client's has both."""

import contextlib

from lib.errors import check
from system.support.causes import delayed_link
from system.support.disk import slow_export
from system.support.faults import prepare_for_loss
from system.support.metrics import scrape

VERSIONS = ("3",)
PAIRINGS = ("ours/ours",)
WRITES = 20
DELAY_MS = 100
# The bounds of buckets just below the disk's 20 ms, and the delay.
BELOW_DISK, BELOW_DELAY = "0.016384", "0.065536"


def scrape_both(case):
    client, server = case.pair.on_both(scrape)
    return client | {name: value for name, value in server.items() if 'role="server"' in name}


def check_blames(case, circumstances, guilty, innocent, bound):
    with case.mounted():
        case.client.run(f"touch {case.on_client}/file")
        before = scrape_both(case)
        with circumstances:
            # Too large to be inline, so each needs an RDMA Read.
            case.client.run(f"dd if=/dev/zero of={case.on_client}/file bs=16k count={WRITES} "
                            "oflag=direct status=none")
        after = scrape_both(case)

    def growth(name, part, more=""):
        role, peer = ("client", case.server) if name == "rpc" else ("server", case.client)
        own, total = (after[series] - before[series] for series in (
            f'nfsrdma_{scope}_{name}_duration_seconds_{part}{{role="{role}"{label}{more}}}'
            for scope, label in (("peer", f',peer="{peer.address}"'), ("host", ""))))
        check(abs(own - total) < 1e-5, f"the only peer has {own} of {name}, and the host {total}")
        return own

    seconds = {name: round(growth(name, "sum"), 3) for name in ("rpc", "transport", "nfsd")}
    slow = {name: growth(name, "count") - growth(name, "bucket", f',le="{bound}"')
            for name in seconds}
    case.note(f"seconds: {seconds}; RPCs above {bound} s: {slow}")
    check(slow[guilty] >= WRITES and slow["rpc"] >= WRITES, f"too few are slow: {slow}")
    check(seconds[guilty] > 2 * seconds[innocent], f"{guilty} does not stand out: {seconds}")
    check(seconds["transport"] + seconds["nfsd"] <= seconds["rpc"], f"the client has {seconds}")


def run(case):
    prepare_for_loss(case)
    check_blames(case, delayed_link(case, DELAY_MS), "transport", "nfsd", BELOW_DELAY)
    with slow_export(case):
        check_blames(case, contextlib.nullcontext(), "nfsd", "transport", BELOW_DISK)
