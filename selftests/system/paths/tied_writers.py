# SPDX-License-Identifier: GPL-2.0-only
"""Without a session, writers keep their local address. They wait and nfsrdma says why, or they move
after the hold, or at once to a path that shares the address."""

import contextlib
import time

from guest.pair import OUR_CLIENT
from lib.errors import check, wait_until
from lib.record import Events, Log, doctor_finds, nfsrdma
from lib.two_links import FIRST, SECOND
from system.support.addresses import remove_address
from system.support.faults import writing
from system.support.filters import filtering, prepare_for_filters
from system.support.paths import (TWO_PORTS, moves, now, reading, transports, wait_for_places,
                                  with_paths)

PAIRINGS = OUR_CLIENT
MACHINE = TWO_PORTS
VERSIONS = ("3", "4.0")
# The debug kernel has no traffic policing.
KERNELS = ("stock",)
HOLD = 4
ALIAS = "192.0.2.3"


@contextlib.contextmanager
def cut_under_writers(case, reason):
    """So many that one of them is sure to have a WRITE on its way."""
    with case.mounted(may_reconnect=True), writing(case, 8) as load:
        wait_for_places(case, [1])
        events = Events(case.client)
        with FIRST.shaped([case.client, case.server]):
            wait_until(lambda: transports(case)[0]["waits_for"] == reason, "the transport to wait")
            yield events, load


def wait_for_the_link(case):
    log = Log(case.client)
    with with_paths(case), cut_under_writers(case, "same_address"):
        case.note(log.wait_for("waits instead of moving", "could run twice"))
        time.sleep(5)
        status = nfsrdma(case.client, "status", 1)
        check("waits: it has modifying Calls" in status, status)
        doctor_finds(case.client, "", "move", "modifying Calls")
        check(moves(case) == 0, "a modifying Call has moved to another address")


def move_after_the_hold(case):
    with with_paths(case, hold=HOLD), cut_under_writers(case, "hold") as (events, load):
        load.wait_for_progress()
        fenced, moved = (float(events.wait_for(kind)["time"]) for kind in ("disconnected", "moved"))
        case.note(f"moved {moved - fenced:.2f} s after the fence")
        check(HOLD <= moved - fenced < HOLD + 3, f"the hold is {HOLD} s")


def keep_the_address(case):
    case.server.run(f"ip address add {ALIAS}/24 dev eth0")
    prepare_for_filters(case.server)
    with (with_paths(case, [FIRST.path, SECOND.path, f"{FIRST.client} {ALIAS}"]),
          case.mounted(may_reconnect=True), writing(case, 8), reading(case) as reads):
        start = now(case)
        with filtering(case.server, f"protocol ip u32 match ip dst {FIRST.server} action drop"):
            wait_for_places(case, [3])
            reads.check_pause("on the way to the server's other address", start, 1.5)
    remove_address(case.server, ALIAS)


def run(case):
    case.reload()
    wait_for_the_link(case)
    move_after_the_hold(case)
    keep_the_address(case)
