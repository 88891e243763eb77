# SPDX-License-Identifier: GPL-2.0-only
"""The sysctls ask for 1 GiB of Receives for each connection. The server grants what it can back."""

import re

from guest.pair import RDMA_PORT
from guest.qemu import Machine
from lib.errors import check
from lib.record import nfsrdma
from peer.private_data import Offer
from peer.requester import Requester
from peer.verbs import Peer
from system.support.case import SYSCTLS
from system.support.faults import setting

VERSIONS = ("3",)
PAIRINGS = ("ours/ours", "stock/ours")
MACHINE = Machine(memory_mib=2048)
CREDITS, SIZE = 16384, 65536


def shown_grants(case):
    """By the number of each connection."""
    rows = re.findall(r"^ *(\d+) +server .* \d+/(\d+) ", nfsrdma(case.server, "status"),
                      re.MULTILINE)
    return {int(number): int(grant) for number, grant in rows}


def check_grant_on_the_wire(case, earlier):
    peer = Peer(case.client)
    with peer.dialogue.running():
        peer.tell("terms", Offer().encode(), Offer().receive, 4)
        link = Requester(peer.connect(case.server.address, RDMA_PORT), Offer())
        grant = link.ping()
        shown = [grant for number, grant in shown_grants(case).items() if number not in earlier]
        case.note(f"a third connection is granted {grant}")
        check(shown == [grant] and grant < CREDITS, f"granted {grant}, but status shows {shown}")
        link.connection.close()


def run(case):
    with (setting(case.server, f"{SYSCTLS}/svc_rdma/max_requests", CREDITS),
          setting(case.server, f"{SYSCTLS}/svc_rdma/max_req_size", SIZE),
          case.mounted("nconnect=2")):
        case.check_round_trip("granted", 4_000_001)
        check(all(one["rpcreceives"] > 1 for one in case.stats().transports), "one is unused")
        grants = shown_grants(case)
        case.note(f"nfsrdma status shows grants of {list(grants.values())}")
        check(len(grants) == 2 and all(0 < grant < CREDITS for grant in grants.values()),
              f"the grants are {grants}")
        check_grant_on_the_wire(case, grants)
