# SPDX-License-Identifier: GPL-2.0-only
"""Packets carry the traffic class of their sender's sysctl, or else that of the client's."""

from lib.capture import packets
from lib.errors import check
from system.support.case import SYSCTLS
from system.support.faults import setting

VERSIONS = ("3",)
PAIRINGS = ("ours/ours",)
# Those of a reliable connection, as opposed to the connection manager's.
CONNECTED = "infiniband.bth.opcode < 32"


def run(case):
    sysctl = f"{SYSCTLS}/rdma_traffic_class"
    pcap = case.logs / "classes.pcap"
    for client, server in ((96, 0), (0, 104), (96, 104)):
        with (setting(case.client, sysctl, client), setting(case.server, sysctl, server),
              case.server.capture(pcap), case.mounted()):
            case.check_round_trip(f"{client}-{server}", 50_001)
        # The lowest two bits are ECN's.
        seen = set(packets(pcap, CONNECTED, "ip.src", "ip.dsfield.dscp"))
        wanted = {f"{case.client.address}\t{client >> 2}",
                  f"{case.server.address}\t{(server or client) >> 2}"}
        check(seen == wanted, f"with {client} and {server}, the packets have {seen}")
