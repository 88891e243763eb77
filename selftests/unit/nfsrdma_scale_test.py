# SPDX-License-Identifier: GPL-2.0-only
"""The time and memory of status, top and metrics grow in proportion, and the series not at all."""

from lib.errors import check

from .expect import check_contains, check_equal
from .sample_host import CLIENT, MOUNTED, OVER_RDMA, SERVER, VISITOR, SampleHost, crowd

FEW, FACTOR = 12, 10
# Lists and tables grow in steps.
SLACK = {"lines": 1.1, "bytes": 1.2}


def fleet(scratch, clients, mounts):
    host = SampleHost(scratch)
    served = crowd(clients)
    servers = [f"10.1.{number >> 8}.{number & 255}" for number in range(mounts)]
    host.connections(*served, *(CLIENT | dict(id=20_000 + number, peer=f"{server}:20049")
                                for number, server in enumerate(servers)))
    host.mounts(*((f"/{server}", OVER_RDMA.replace(SERVER, server)) for server in servers))
    host.peers(*(VISITOR | {"peer": str(line["peer"]).partition(":")[0]} for line in served),
               *(MOUNTED | {"peer": server} for server in servers))
    host.after_a_sleep()
    return host


def test_costs_are_in_proportion(scratch):
    hosts = [fleet(scratch / str(size), size, size) for size in (1, 1 + FEW, 1 + FEW * FACTOR)]
    for command in ("status", "top -N -n 1", "top --json -n 1", "metrics -c --peers 1000"):
        start, few, many = (host.cost_of(command) for host in hosts)
        for measure, slack in SLACK.items():
            small, large = (cost[measure] - start[measure] for cost in (few, many))
            check(small < large <= slack * FACTOR * small,
                  f"{command}: {measure} grow by {small}, and for {FACTOR} times more by {large}")


def test_series_are_bounded(scratch):
    small, large = (fleet(scratch / str(size), size, 0).nfsrdma("metrics")
                    for size in (1000, 10_000))
    check_equal(large.count("\n"), small.count("\n"))
    check(large.count("\nnfsrdma_") < 11_000, "there are more series than the manual says")
    check_contains(large, "\nnfsrdma_omitted_peers 9750\n",
                   "\nnfsrdma_omitted_connections 10000\n",
                   '\nnfsrdma_host_rpcs_total{role="server"} 80000\n')
    check_contains(fleet(scratch / "mounts", 0, 300).nfsrdma("metrics"),
                   "\nnfsrdma_omitted_connections 50\n")
