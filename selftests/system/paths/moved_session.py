# SPDX-License-Identifier: GPL-2.0-only
"""After a move, krb5p still works and the server can still recall a delegation.

Without a load no Reply is lost with the link, and the server takes the old connection for alive."""

import contextlib

from guest.pair import OUR_CLIENT
from lib.errors import wait_until
from lib.two_links import FIRST
from system.support import kerberos
from system.support.delegations import delegated
from system.support.paths import TWO_PORTS, free_to_move, wait_for_places, with_paths

PAIRINGS = OUR_CLIENT
MACHINE = TWO_PORTS
VERSIONS = ("4.1", "4.2")


def move_and_recall(case, flavour, under_load):
    name = f"{flavour}-{'busy' if under_load else 'idle'}"
    with (with_paths(case),
          case.mounted(f"sec={flavour}", may_reconnect=True,
                       server="server" if flavour != "sys" else ""),
          delegated(case, name) as recall):
        wait_for_places(case, [1])
        with (free_to_move(case) if under_load else contextlib.nullcontext(),
              FIRST.shaped([case.server]), FIRST.shaped([case.client])):
            case.client.run(f"stat -f {case.on_client}")
            wait_for_places(case, [2])
            wait_until(lambda: case.stats().operations["BIND_CONN_TO_SESSION"], "a new binding")
            case.note(f"{name}: the recalls took {recall():.1f} s")
            case.check_round_trip(f"after-{name}")


def run(case):
    # The client's root is nobody under Kerberos.
    case.server.run(f"chmod 777 {case.on_server}")
    move_and_recall(case, "sys", under_load=False)
    with kerberos.realm(case.pair):
        for under_load in (False, True):
            move_and_recall(case, "krb5p", under_load)
