# SPDX-License-Identifier: GPL-2.0-only
"""An admin closes the connection of an idle client, whose delegations can still be recalled."""

from guest.pair import OUR_SERVER
from lib.errors import check, wait_until
from lib.record import Events, connections, nfsrdma_json
from system.support.delegations import delegated

VERSIONS = ("4.1", "4.2")
PAIRINGS = OUR_SERVER


def close_on(case, host):
    events = Events(host)

    def is_closed_by_a_call():
        case.client.run(f"stat -f {case.on_client}")
        return any(end["cause"] == "closed_by_admin" for end in events.all("disconnected"))

    with case.mounted(may_reconnect=True):
        with delegated(case, f"before-{host.name}") as recall:
            number = connections(host, host.name)[-1]["id"]
            closed = nfsrdma_json(host, f"close --id {number}")["connections"]
            recall()
            check([line["with_next_call"] for line in closed] == [True], f"close gave {closed}")
            wait_until(is_closed_by_a_call, f"the {host.name} to close the connection")
        wait_until(lambda: case.stats().operations["BIND_CONN_TO_SESSION"], "a new binding")
        with delegated(case, f"after-{host.name}") as recall:
            recall()


def run(case):
    close_on(case, case.server)
    if case.pairing.client == "ours":
        close_on(case, case.client)
