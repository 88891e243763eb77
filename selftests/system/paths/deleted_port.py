# SPDX-License-Identifier: GPL-2.0-only
"""One of the client's two devices is deleted under load, and added again."""

from guest.pair import OUR_CLIENT
from lib.host import TOOLS
from lib.record import Events
from system.support.paths import TWO_PORTS, free_to_move, now, wait_for_places, with_paths

PAIRINGS = OUR_CLIENT
MACHINE = TWO_PORTS


def run(case):
    with (with_paths(case), case.mounted("nconnect=2", may_reconnect=True),
          free_to_move(case) as reads):
        wait_for_places(case, [1, 2])
        events, start = Events(case.client), now(case)
        case.client.run("rdma link delete rxe1")
        wait_for_places(case, [1, 1])
        reads.check_pause("when the device was deleted", start, 1)
        events.wait_for("moved", cause="device_removed")
        case.client.run(f"{TOOLS}/soft-roce.sh eth1 rxe1")
        if not case.short:
            wait_for_places(case, [1, 2])
