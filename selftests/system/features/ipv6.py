# SPDX-License-Identifier: GPL-2.0-only
"""proto=rdma6."""

from lib.errors import check
from system.support.addresses import remove_address

ADDRESSES = {"server": "2001:db8::1", "client": "2001:db8::2"}


def run(case):
    case.pair.on_both(
        lambda host: host.run(f"ip address add {ADDRESSES[host.name]}/64 dev eth0 nodad"))
    with case.mounted("proto=rdma6", server=f"[{ADDRESSES['server']}]"):
        case.check_round_trip("over6")
        for host in (case.client, case.server):
            listing = host.run("rdma resource show cm_id")
            check(all(address in listing for address in ADDRESSES.values()),
                  f"the connection of {host.name} is not over IPv6:\n{listing}")
    case.pair.on_both(lambda host: remove_address(host, ADDRESSES[host.name], 64))
