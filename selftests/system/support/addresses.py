# SPDX-License-Identifier: GPL-2.0-only
"""Further addresses of a guest's first link."""

from lib.errors import wait_until
from lib.host import Host


def remove_address(host: Host, address: str, prefix_length: int = 24) -> None:
    """Once no connection has it, which can be some time after an unmount. Soft-RoCE loses its
    management queue if it has to send a disconnect from an address that has gone."""
    wait_until(lambda: not any(address + end in host.run("rdma resource show cm_id")
                               for end in ":]"), f"the last connection of {address} to go")
    host.run(f"ip address delete {address}/{prefix_length} dev eth0")
