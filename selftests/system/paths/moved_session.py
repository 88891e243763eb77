# SPDX-License-Identifier: GPL-2.0-only
"""After a move, krb5p still works and the server can still recall a delegation.

nfs.ko binds the callbacks to the new connection when the server reports the old one lost, which
takes a Reply that fails."""

from guest.pair import OUR_CLIENT
from lib.errors import check, wait_until
from lib.trace import tracing
from lib.two_links import FIRST
from system.support import kerberos
from system.support.case import pause
from system.support.faults import timed
from system.support.paths import TWO_PORTS, free_to_move, wait_for_places, with_paths

PAIRINGS = OUR_CLIENT
MACHINE = TWO_PORTS
VERSIONS = ("4.1", "4.2")
FILES = 4


def move_and_recall(case, flavour):
    case.server.run(f"cd {case.on_server}; for n in $(seq {FILES}); do echo >{flavour}$n; done")
    with (with_paths(case), tracing(case.client, "nfs4/nfs4_cb_recall") as trace,
          case.mounted(f"sec={flavour}", may_reconnect=True,
                       server="server" if flavour != "sys" else "")):
        holder = case.client.start(f"""
            for n in $(seq {FILES}); do exec {{fd}}<{case.on_client}/{flavour}$n; read -u $fd; done
            {pause(flavour)}""")
        case.wait_for_pause(holder, flavour)
        check("DELEG" in case.server.run("cat /proc/locks"), "nothing is delegated")
        wait_for_places(case, [1])
        with (free_to_move(case), FIRST.shaped([case.server]), FIRST.shaped([case.client])):
            wait_for_places(case, [2])
            wait_until(lambda: case.stats().operations["BIND_CONN_TO_SESSION"], "a new binding")
            seconds = timed(case.server, f"""
                for n in $(seq {FILES}); do echo new >{case.on_server}/{flavour}$n & done; wait""")
            case.note(f"sec={flavour}: the recalls took {seconds:.1f} s")
            check(trace.find("nfs4_cb_recall"), "no recall has reached the client")
            case.check_round_trip(f"after-{flavour}")
        case.signal(flavour)
        holder.wait()


def run(case):
    # The client's root is nobody under Kerberos.
    case.server.run(f"chmod 777 {case.on_server}")
    move_and_recall(case, "sys")
    with kerberos.realm(case.pair):
        move_and_recall(case, "krb5p")
