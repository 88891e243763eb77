# SPDX-License-Identifier: GPL-2.0-only
"""Further addresses of a guest's first link."""

from lib.errors import wait_until
from lib.host import Host


def wait_until_unused(host: Host, address: str) -> None:
    """A connection can outlast its mount. Soft-RoCE loses its management queue if it has to send
    a disconnect from an address that has gone."""
    def is_unused() -> bool:
        listing = host.run("rdma resource show cm_id")
        return f"{address}:" not in listing and f"{address}]" not in listing

    wait_until(is_unused, f"the last connection of {address} to go")


def remove_address(host: Host, address: str, prefix_length: int = 24) -> None:
    wait_until_unused(host, address)
    host.run(f"ip address delete {address}/{prefix_length} dev eth0")
