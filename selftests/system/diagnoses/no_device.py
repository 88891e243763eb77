# SPDX-License-Identifier: GPL-2.0-only
"""A device that is removed, missing, down, or not on the route."""

from lib.errors import check
from lib.record import Log, doctor_finds
from system.support.faults import add_device, prepare_for_loss, remove_device, writing

VERSIONS = ("3",)
PAIRINGS = ("ours/ours",)


def removed(case):
    client, server = case.pair.on_both(Log)
    with case.mounted(may_reconnect=True), writing(case, 1) as load:
        remove_device(case, case.server, "under load")
        case.note(server.wait_for(f"client {case.client.address}:", "rxe0", "device was removed"))
        doctor_finds(case.client, "", "listener", "does not answer", "may lack an RDMA device")
        client.wait_for("cannot connect", "did not answer")
        add_device(case, case.server)
        server.wait_for(f"client {case.client.address}:", "connected again")
        load.wait_for_progress()

        remove_device(case, case.client, "under load")
        client.wait_for("on rxe0: connection lost", "device was removed")
        case.note(client.wait_for(f"{case.server.address}:20049: cannot connect", "no RDMA device"))
        doctor_finds(case.client, "", "device", "no RDMA device", "rdma link add")
        add_device(case, case.client)


def elsewhere(case):
    client, address = case.client, case.server.address
    client.run("rdma link delete rxe0; ip link add spare type dummy; "
               "rdma link add rxe0 type rxe netdev spare")
    doctor_finds(client, address, "device", "rxe0/1 is down")
    client.run("ip address add 203.0.113.2/24 dev spare; ip link set spare up")
    error = client.run(f"! {case.pair.mount_command('4.2')} 2>&1")
    check("Protocol error" in error, f"mount says: {error}")
    case.note(doctor_finds(client, address, "route", "eth0, which has no RDMA device", "spare"))
    client.run("rdma link delete rxe0; ip link delete spare; "
               "rdma link add rxe0 type rxe netdev eth0")
    doctor_finds(client, "198.51.100.1", "route", "no route")


def run(case):
    prepare_for_loss(case)
    case.reload()
    removed(case)
    elsewhere(case)
