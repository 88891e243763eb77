# SPDX-License-Identifier: GPL-2.0-only
"""After a move, krb5p still works and the server can still recall a delegation."""

from guest.pair import OUR_CLIENT
from lib.errors import wait_until
from lib.two_links import FIRST
from system.support import kerberos
from system.support.delegations import delegated
from system.support.paths import TWO_PORTS, free_to_move, wait_for_places, with_paths

PAIRINGS = OUR_CLIENT
MACHINE = TWO_PORTS
VERSIONS = ("4.1", "4.2")


def recall_after_move(case, flavour, recall):
    wait_for_places(case, [2])
    wait_until(lambda: case.stats().operations["BIND_CONN_TO_SESSION"], "a new binding")
    case.note(f"sec={flavour}: the recalls took {recall():.1f} s")
    case.check_round_trip(f"after-{flavour}")


def move_unnoticed(case):
    """No Reply is lost with the link, so the server takes the old connection for alive."""
    with (with_paths(case), case.mounted(may_reconnect=True), delegated(case, "sys") as recall):
        wait_for_places(case, [1])
        with FIRST.shaped([case.server]), FIRST.shaped([case.client]):
            case.client.run(f"stat -f {case.on_client}")
            recall_after_move(case, "sys", recall)


def move_under_load(case):
    """Only the server can tell this client to bind anew, once a Reply has failed."""
    with (with_paths(case), case.mounted("sec=krb5p", may_reconnect=True, server="server"),
          delegated(case, "krb5p") as recall):
        wait_for_places(case, [1])
        with (free_to_move(case), FIRST.shaped([case.server]), FIRST.shaped([case.client])):
            recall_after_move(case, "krb5p", recall)


def run(case):
    # The client's root is nobody under Kerberos.
    case.server.run(f"chmod 777 {case.on_server}")
    move_unnoticed(case)
    with kerberos.realm(case.pair):
        move_under_load(case)
