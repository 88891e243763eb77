# SPDX-License-Identifier: GPL-2.0-only
"""The module is pinned while in use, unloads leaving nothing behind, and loads again."""

from lib.errors import Skip, check, wait_until
from system.support.case import SYSCTLS

RESOURCES = "for kind in qp cq mr pd cm_id; do rdma resource show $kind; done"


def resources(host):
    """Each RDMA object, with its owner."""
    return {line: line.partition(" comm ")[2].partition(" ")[0]
            for line in host.run(RESOURCES).splitlines()}


def check_pinned(host):
    check("[rpcrdma]" in resources(host).values(),
          f"{host.name} shows no RDMA object of the module")
    refusal = host.run("rmmod rpcrdma 2>&1 || true")
    check("in use" in refusal, f"rmmod on {host.name} was not refused: {refusal}")


def unload(host, other_owners):
    wait_until(lambda: host.number("cat /sys/module/rpcrdma/refcnt") == 0,
               f"the module's last user on {host.name}", 20)
    host.run("rmmod rpcrdma")
    left = [line for line, owner in resources(host).items() if owner not in other_owners]
    check(not left, f"left on {host.name}: {left}")
    sysctls = host.run(f"find {SYSCTLS} -type f -path '*rdma*'")
    check(not sysctls, f"left on {host.name}: {sysctls}")


def run(case):
    if "ours" in case.pairing and not case.pair.has_our_module:
        raise Skip("to load our module again it needs the file: give MODULE= or --module")
    # The RDMA core has management queues, and real devices have more users.
    other_owners = {host: set(resources(host).values()) - {"[rpcrdma]"}
                    for host in (case.client, case.server)}
    with case.mounted():
        case.check_round_trip("before")
        case.pair.on_both(check_pinned)
    case.pair.stop_nfsd()
    case.pair.on_both(lambda host: unload(host, other_owners[host]))
    case.reload()
    with case.mounted():
        case.check_round_trip("after")
