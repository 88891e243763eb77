# SPDX-License-Identifier: GPL-2.0-only
"""Soft-RoCE's management queue dies when it sends on a link that is down. The advice mends it."""

from lib.errors import Skip, wait_until
from lib.record import doctor_finds, nfsrdma
from system.support.faults import force_disconnect

VERSIONS = ("3",)


def run(case):
    if case.series != "6.12":
        raise Skip("only soft-RoCE in Linux 6.12 is known to have this fault")
    with case.mounted(may_reconnect=True):
        case.client.run("ip link set eth0 down")
        force_disconnect(case)
        wait_until(lambda: "state ERR" in case.client.run("rdma resource show qp type GSI"),
                   "the management queue to die")
        case.client.run("ip link set eth0 up")
        case.note(doctor_finds(case.client, "", "management queue", "rdma link delete rxe0"))
        case.client.run("rdma link delete rxe0; rdma link add rxe0 type rxe netdev eth0")
        case.check_round_trip("mended", 100_001)
        nfsrdma(case.client, "doctor")
