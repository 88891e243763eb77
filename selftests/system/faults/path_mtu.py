# SPDX-License-Identifier: GPL-2.0-only
"""Transfers around multiples of the path MTU, on Ethernet with MTU 1500 and 9000."""

from lib.errors import wait_until
from system.support.extents import PAGE, transfer

PATH_MTUS = {1500: 1024, 9000: 4096}


def set_mtu(host, mtu):
    host.run(f"ip link set eth0 mtu {mtu}")
    wait_until(lambda: str(PATH_MTUS[mtu]) in host.run("ibv_devinfo | grep active_mtu"),
               f"the path MTU of {host.name}")


def run(case):
    for mtu, path_mtu in PATH_MTUS.items():
        case.pair.on_both(lambda host: set_mtu(host, mtu))
        packets = (1, 2, 9, 17) if case.short else range(1, 41)
        sizes = [count * path_mtu + step for count in packets for step in (-4, -1, 0, 1, 4)]
        extents = [(number * 48 * PAGE, size, 0) for number, size in enumerate(sizes)]
        with case.mounted():
            transfer(case, [(f"mtu{mtu}", True, extents)])
