# SPDX-License-Identifier: GPL-2.0-only
"""The module is pinned while in use, unloads leaving nothing behind, and loads again."""

from rig.case import SYSCTLS
from rig.errors import check, wait_until

RESOURCES = "for kind in qp cq mr pd cm_id; do rdma resource show $kind; done"


def resources(host):
    """RDMA objects other than those of the RDMA core's own management queues."""
    return [line for line in host.run(RESOURCES).splitlines() if "[ib_core]" not in line]


def check_pinned(host):
    check(any("[rpcrdma]" in line for line in resources(host)),
          f"{host.name} shows no RDMA object of the module")
    refusal = host.run("rmmod rpcrdma 2>&1 || true")
    check("in use" in refusal, f"rmmod on {host.name} was not refused: {refusal}")


def unload(host):
    wait_until(lambda: host.number("cat /sys/module/rpcrdma/refcnt") == 0,
               f"the module's last user on {host.name}", 20)
    host.run("rmmod rpcrdma")
    left = resources(host)
    check(not left, f"left on {host.name}: {left}")
    sysctls = host.run(f"find {SYSCTLS} -type f -path '*rdma*'")
    check(not sysctls, f"left on {host.name}: {sysctls}")


def run(case):
    with case.mounted():
        case.check_round_trip("before")
        case.pair.on_both(check_pinned)
    case.pair.stop_nfsd()
    case.pair.on_both(unload)
    case.reload()
    with case.mounted():
        case.check_round_trip("after")
