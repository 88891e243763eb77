# SPDX-License-Identifier: GPL-2.0-only
"""One session uses two addresses of its server. From 6.18 on sysfs adds and removes transports."""

from lib.errors import Skip, check, wait_until
from system.support.addresses import remove_address
from system.support.case import TRANSPORTS
from system.support.faults import writing

VERSIONS = ("4.1", "4.2")
SECOND_ADDRESS = "192.0.2.13"


def replies(case):
    return [one["rpcreceives"] for one in case.stats().transports]


def check_all_carry_data(case, count):
    before = replies(case)
    check(len(before) == count, f"{len(before)} transports, not {count}")
    with writing(case):
        wait_until(lambda: all(new > old + 2 for old, new in zip(before, replies(case))),
                   "Replies on each transport")


def run(case):
    if case.is_before("6.1"):
        raise Skip(f"Linux {case.series} has no max_connect")
    case.server.run(f"ip address add {SECOND_ADDRESS}/24 dev eth0")
    with case.mounted("max_connect=4", may_reconnect=True):
        case.client.run("mkdir -p /other; " + case.pair.mount_command(
            case.version, "max_connect=4", SECOND_ADDRESS, "/other"))
        check_all_carry_data(case, 2)
        if not case.is_before("6.18"):
            case.client.run(f"set -- {TRANSPORTS}; echo 1 >$1/../add_xprt")
            check_all_carry_data(case, 3)
            case.client.run(f"echo 1 >$(dirname $(grep -l {SECOND_ADDRESS} {TRANSPORTS}/dstaddr))"
                            "/del_xprt")
            check_all_carry_data(case, 2)
        case.client.run("umount /other")
    remove_address(case.server, SECOND_ADDRESS)
