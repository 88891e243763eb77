# SPDX-License-Identifier: GPL-2.0-only
"""Each side loses its device under load, and the client also in the middle of a connect."""

import contextlib
import time

from lib.errors import wait_until
from lib.record import Events
from system.support.faults import add_device, packet_loss, prepare_for_loss, remove_device, writing

# Long enough for the client to back off.
LONG_OUTAGE_SECONDS = 25
# A request to a server without a device is lost, and repeated after 1.5 s. The worst moment for the
# device to return is just after one, so these pauses fall on all phases.
PAUSES = [0.15 * step for step in range(1, 11)]


@contextlib.contextmanager
def server_stays_resolved(case):
    """A blackout drops ARP too. If the entry expired in it, no connect would get far enough."""
    link_address = case.server.run("cat /sys/class/net/eth0/address").strip()
    entry = f"{case.server.address} dev eth0"
    case.client.run(f"ip neighbour replace {entry} lladdr {link_address} nud permanent")
    yield
    case.client.run(f"ip neighbour change {entry} lladdr {link_address} nud reachable")


def run(case):
    prepare_for_loss(case)
    with server_stays_resolved(case), case.mounted(may_reconnect=True), writing(case) as load:
        for host in (case.client, case.server):
            remove_device(case, host, "under load")
            if host is case.client and not case.short:
                time.sleep(LONG_OUTAGE_SECONDS)
            add_device(case, host)
            load.wait_for_progress()
        if case.short:
            return

        for pause in PAUSES:
            remove_device(case, case.server, "under load")
            time.sleep(pause)
            add_device(case, case.server)
            load.wait_for_progress()

        events = Events(case.client)
        with packet_loss(case, 100):
            events.wait_for("disconnected")
            wait_until(lambda: "state CONNECT" in case.client.run("rdma resource show cm_id"),
                       "a connect that hangs")
            remove_device(case, case.client, "while it connects")
        add_device(case, case.client)
