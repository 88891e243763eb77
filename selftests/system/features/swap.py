# SPDX-License-Identifier: GPL-2.0-only
"""Memory goes to a swap file on the mount and back, and reconnects may use the reserves."""

from lib.errors import check
from lib.host import TOOLS
from system.support.case import pause
from system.support.faults import force_disconnect, packet_loss, prepare_for_loss

PF_MEMALLOC = 0x800


def connect_uses_reserves(case):
    """Looks at the flags of the module's worker, while a connect hangs."""
    with packet_loss(case, 100):
        force_disconnect(case)
        caller = case.client.start(f"stat -f {case.on_client}")
        flags = case.client.run("""
            while sleep 0.2 && echo; do cat /proc/[0-9]*/stat 2>/dev/null || true; done |
                grep -m 5 '+rpcrdma) [DS]' | cut -d' ' -f9 || true""").split()
    caller.wait()
    return any(int(word) & PF_MEMALLOC for word in flags)


def run(case):
    prepare_for_loss(case)
    mebibytes = 2 if case.short else 16
    swap = f"{case.on_client}/swap"
    # Once swap is half full, a page that comes back gives up its place there.
    case.server.run(f"cd {case.on_server}; head -c {4 * mebibytes}M /dev/zero >swap; "
                    "chmod 600 swap; mkswap -q swap")
    with case.mounted(may_reconnect=True):
        ours = case.pairing.client == "ours"
        check(not ours or not connect_uses_reserves(case), "reserves are in use without swap")
        case.client.run(f"swapon {swap}")
        before = case.stats().transport["read_segments"]
        user = case.client.start(f"{TOOLS}/page_out.py {mebibytes} '{pause('out')}'")
        case.wait_for_pause(user, "out")
        check(case.stats().transport["read_segments"] > before, "nothing was written to swap")
        check(not ours or connect_uses_reserves(case), "a reconnect for swap has no reserves")

        reads = case.stats().operations["READ"]
        force_disconnect(case)
        case.signal("out")
        user.wait()
        check(case.stats().operations["READ"] > reads, "nothing was read from swap")
        case.client.run(f"swapoff {swap}")
