# SPDX-License-Identifier: GPL-2.0-only
"""A server vanishes after acknowledging a Call. Each end finds out, and umount -f works."""

from lib.errors import check, wait_until
from lib.record import Events, wall_clock
from system.support.case import SCRATCH
from system.support.faults import (check_deadline, module_objects, packet_loss, prepare_for_loss,
                                   timed)

# NFSv4 would first try to end its session, which is no business of the transport's.
VERSIONS = ("3",)


def run(case):
    prepare_for_loss(case)
    events = Events(case.client)
    case.pair.mount(case.version)
    case.client.run(f"ls {case.on_client}")
    with case.server_stalled():
        received = case.server_counter("recv")
        caller = case.client.start(
            f"mkdir {case.on_client}/never 2>{SCRATCH}/error && echo made || echo failed")
        wait_until(lambda: case.server_counter("recv") > received, "the Call to arrive")

        with packet_loss(case, 100):
            vanished, server_vanished = case.pair.on_both(wall_clock)
            check_deadline(case, "noticing that the server has vanished",
                           float(events.wait_for("disconnected")["time"]) - vanished, 10)
            # The first one ends the RPC, and so the process that keeps the mount busy.
            unmount = f"umount -f -c -i {case.pair.mount_point}"
            check_deadline(case, "umount -f",
                           timed(case.client, f"until {unmount}; do sleep 0.1; done"), 5)
            check(caller.wait().strip() == "failed", "the RPC did not fail")
            wait_until(lambda: case.client.number("cat /sys/module/rpcrdma/refcnt") == 0,
                       "the client to let go of the module", 10)

            if not case.short:
                wait_until(lambda: not module_objects(case.server), "the server to notice", 180)
                check_deadline(case, "freeing the vanished client's connection",
                               wall_clock(case.server) - server_vanished, 120)
    check_deadline(case, "rpc.nfsd 0", timed(case.server, "rpc.nfsd 0"), 5)
    case.pair.start_nfsd()
