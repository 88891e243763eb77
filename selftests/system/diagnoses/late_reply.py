# SPDX-License-Identifier: GPL-2.0-only
"""An ls is killed while the server is busy. Both ends know what its late Reply has run into."""

from guest.adapter.device import Adapter
from guest.qemu import Machine
from lib.errors import check
from lib.record import Log
from system.support.causes import blames, killed_listing

VERSIONS = ("3",)
PAIRINGS = ("ours/ours",)
# Soft-RoCE reconnects at the kill.
MACHINE = Machine(adapter=Adapter())
EXPECTS_DEAD_KEYS = True


def kill_a_listing(case, name):
    start = killed_listing(case, f"{case.on_client}/{name}")
    with case.server_stalled():
        start().wait()


def run(case):
    case.reload()
    logs = case.pair.on_both(Log)
    case.server.run(f"cd {case.on_server}; mkdir short long; seq -f long/%0200g 300 | xargs touch")
    with case.mounted("actimeo=600,nocto", may_reconnect=True):
        # Its Reply is inline, and invalidates the key of the Reply chunk.
        with (blames(case.client, "late_reply", "had been killed"),
              blames(case.server, "key_withdrawn", "process was killed")):
            kill_a_listing(case, "short")
        # This one's is written into the chunk.
        with (blames(case.client, "peer_access_error", "killed here"),
              blames(case.server, "remote_access_error", "killed there")):
            kill_a_listing(case, "long")
        case.check_round_trip("afterwards")
    for log in logs:
        case.note("\n".join(log.lines()))
        check(all("killed" in line for line in log.lines() if "connection lost" in line),
              "the log blames something else")
