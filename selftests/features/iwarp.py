# SPDX-License-Identifier: GPL-2.0-only
"""Data, callbacks' room and a restart over siw, where RDMA Reads need registered memory."""

from rig.errors import check
from rig.extents import MIB, PAGE, around, lay_out, transfer
from rig.faults import connects, force_disconnect, wait_until_released, writing
from rig.record import Log

# Debian's kernel has no siw.
KERNELS = ("debug",)


def use_device(case, old, new):
    case.pair.stop_nfsd()
    case.pair.on_both(lambda host: host.run(
        f"rdma link delete {old}0; modprobe siw; rdma link add {new}0 type {new} netdev eth0"))
    case.reload()


def run(case):
    use_device(case, "rxe", "siw")
    logs = [Log(host) for host in case.ours()]
    with case.mounted():
        sizes = [1, *around(PAGE, 2 * PAGE)[::3], 33 * PAGE + 1, MIB + 1]
        transfer(case, [("direct", True, lay_out(sizes)), ("buffered", False, [(0, 300_001, 0)])])
        for host in (case.client, case.server):
            check("[rpcrdma]" in host.run("rdma resource show pd dev siw0"), "not over siw")
    wait_until_released(case)
    for log in logs:
        check(not log.lines(), f"a healthy mount logged {log.lines()}")

    with case.mounted(may_reconnect=True), writing(case) as load:
        force_disconnect(case)
        load.wait_for_progress()
        check(connects(case) > 1, "the client did not reconnect")
    use_device(case, "siw", "rxe")
