# SPDX-License-Identifier: GPL-2.0-only
"""The admin points a mount at another address of its server, through sysfs, under load."""

from lib.errors import check, wait_until
from system.support.addresses import remove_address
from system.support.case import TRANSPORTS
from system.support.faults import writing

OLD_ADDRESS = "192.0.2.12"


def run(case):
    case.server.run(f"ip address add {OLD_ADDRESS}/24 dev eth0")
    with case.mounted(may_reconnect=True, server=OLD_ADDRESS), writing(case):
        case.client.run(f"echo {case.server.address} | tee {TRANSPORTS}/dstaddr")
        wait_until(lambda: f"dst-addr {case.server.address}:20049"
                   in case.client.run("rdma resource show cm_id"), "a connection to that address")
        remove_address(case.server, OLD_ADDRESS)
        shown = case.client.run(f"cat {TRANSPORTS}/dstaddr").strip()
        check(shown == case.server.address, f"dstaddr shows {shown}")
