# SPDX-License-Identifier: GPL-2.0-only
"""An inline WRITE is delayed on the old link, and then overwritten. The newer data stays, unless
the admin has given up that safety with a hold that is too short."""

import time

from guest.pair import OUR_CLIENT
from lib.errors import check
from lib.record import Events
from lib.two_links import FIRST
from system.support.case import pause
from system.support.paths import TWO_PORTS, now, wait_for_places, with_paths

PAIRINGS = OUR_CLIENT
MACHINE = TWO_PORTS
KERNELS = ("stock",)
DELAY_SECONDS = 3


def overwrite(case, hold):
    """Returns what the server has in the end, and whether the transport has left its path
    before the delayed WRITE could be answered."""
    name = f"hold-{hold}"
    with with_paths(case, hold=hold), case.mounted(may_reconnect=True):
        writer = case.client.start(f"""python3 -c 'if True:
            import os
            fd = os.open("{case.on_client}/{name}", os.O_WRONLY | os.O_CREAT | os.O_DIRECT)
            os.pwrite(fd, b"---", 0)
            os.system("{pause(name)}")
            os.pwrite(fd, b"old", 0)
            os.pwrite(fd, b"new", 0)
            os.system("{pause(name + "-done")}")'""")
        case.wait_for_pause(writer, name)
        wait_for_places(case, [1])
        with FIRST.shaped([case.client], f"delay {DELAY_SECONDS}s"):
            events, start = Events(case.client), now(case)
            case.signal(name)
            case.wait_for_pause(writer, f"{name}-done")
            time.sleep(DELAY_SECONDS + 1)
        left = [float(event["time"]) - start for event in events.all("disconnected")]
        outcome = (case.server.run(f"cat {case.on_server}/{name}"),
                   any(seconds < DELAY_SECONDS for seconds in left))
        case.signal(f"{name}-done")
        writer.wait()
    return outcome


def run(case):
    has_session = case.version in ("4.1", "4.2")
    wanted: dict[int | None, tuple[str, bool]] = {None: ("new", has_session)}
    if not has_session:
        wanted |= {DELAY_SECONDS + 1: ("new", True), 0: ("old", True)}
    for hold, outcome in wanted.items():
        seen = overwrite(case, hold)
        case.note(f"hold {hold}: the server has '{seen[0]}'; left early: {seen[1]}")
        check(seen == outcome, f"wanted {outcome}")
