# SPDX-License-Identifier: GPL-2.0-only
"""After disconnects, removed devices, killed processes, umount -f and rmmod, nothing has leaked."""

from guest.qemu import Machine
from lib.errors import check, wait_until
from system.io import killed
from system.support.faults import (add_device, module_objects, prepare_for_loss, remove_device,
                                   writing)

from . import disconnects, vanished_peer

VERSIONS = vanished_peer.VERSIONS
KERNELS = ("debug",)
MACHINE = Machine(boot_options="kmemleak=on")
SPENDS_GUESTS = True
KMEMLEAK = "/sys/kernel/debug/kmemleak"


def leaks(host):
    wait_until(lambda: host.number("cat /sys/module/rpcrdma/refcnt") == 0, "the module's last user")
    host.run("rmmod rpcrdma")
    check(not module_objects(host), f"RDMA objects are left on {host.name}")
    # An object must be 5 s old, and look the same in two scans.
    return host.run(f"sleep 5; echo scan >{KMEMLEAK}; echo scan >{KMEMLEAK}; cat {KMEMLEAK}", 900)


def run(case):
    # Or it would scan by itself, in the middle of the load.
    case.pair.on_both(lambda host: host.run(f"echo scan=off >{KMEMLEAK}", 900))
    prepare_for_loss(case)
    with case.mounted(may_reconnect=True), writing(case):
        case.check_round_trip("before")
        disconnects.disconnect(case, 10)
        for host in (case.client, case.server):
            remove_device(case, host, "under load")
            add_device(case, host)
    killed.run(case)
    vanished_peer.run(case)
    case.pair.stop_nfsd()
    for report in case.pair.on_both(leaks):
        check(not report, report[:4000])
