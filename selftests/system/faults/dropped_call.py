# SPDX-License-Identifier: GPL-2.0-only
"""The connection breaks while nfsd works on a WRITE, so nfsd drops the copy that is sent again."""

import time

from lib.errors import check, wait_until
from lib.record import wall_clock
from system.support.case import SCRATCH
from system.support.disk import frozen_export, slow_export, stuck_threads
from system.support.faults import check_no_stall, force_disconnect

# NFSv4 has no use for the reply cache.
VERSIONS = ("3",)
PAIRINGS = ("ours/ours", "ours/stock")
LIMIT = 5
# A WRITE that comes inline, and one with a Read chunk.
SMALL, LARGE = 3001, 70_001


def found_in_reply_cache(case):
    return case.server.number("awk '$1 == \"rc\" { print $2 }' /proc/net/rpc/nfsd")


def write_command(case, name, size):
    return (f"dd if={SCRATCH}/data of={case.on_client}/{name} bs={size} count=1 oflag=direct,sync "
            "conv=nocreat,notrunc status=none")


def check_break(case, size, frozen_seconds):
    names = dropped, other = f"dropped{size}", f"other{size}"
    wanted = case.random_file(case.client, f"{SCRATCH}/data", size)
    case.client.run(f"cd {case.on_client}; touch {dropped} {other}")
    with frozen_export(case):
        writer = case.client.start(f"{write_command(case, dropped, size)}; echo $EPOCHREALTIME")
        wait_until(lambda: stuck_threads(case), "nfsd to work on the WRITE")
        found = found_in_reply_cache(case)
        force_disconnect(case)
        wait_until(lambda: found_in_reply_cache(case) > found, "nfsd to drop the second copy")
        others = case.client.start(f"""
            {write_command(case, other, size)}
            stat -f {case.on_client} >/dev/null
            echo $EPOCHREALTIME""")
        time.sleep(frozen_seconds)
        writer.check_running()
        thawed = wall_clock(case.client)

    check_no_stall(case, f"the other RPCs, after a freeze of {frozen_seconds} s",
                   float(others.wait()) - thawed, LIMIT)
    if case.pairing.server == "ours":
        check_no_stall(case, "the dropped WRITE", float(writer.wait()) - thawed, LIMIT)
    else:
        # Stock never answers it, and the mount's timeo is a minute.
        force_disconnect(case)
        writer.wait()
    for name in names:
        check(case.checksum(case.server, f"{case.on_server}/{name}") == wanted, f"{name} differs")


def run(case):
    with slow_export(case), case.mounted(may_reconnect=True):
        check_break(case, LARGE, 1)
        if not case.short:
            # Longer than our server keeps offering the Call to nfsd.
            check_break(case, SMALL, 14)
