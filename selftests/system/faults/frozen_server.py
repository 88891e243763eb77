# SPDX-License-Identifier: GPL-2.0-only
"""With every nfsd thread stuck, the client keeps its connection, and the device can still go."""

import time

from lib.errors import check, wait_until
from system.support.disk import stuck_threads
from system.support.faults import add_device, connects, prepare_for_loss, remove_device, writing

# NFSv4 would want to write its client records to the frozen file system.
VERSIONS = ("3",)
THREADS = 8


def run(case):
    prepare_for_loss(case)
    # The export is a tmpfs, which cannot freeze; the root file system can.
    case.server.run(f"mkdir -p /srv/disk/scenario; mount --bind /srv/disk {case.pair.export}; "
                    "exportfs -f")
    with case.mounted(may_reconnect=True), writing(case, 2 * THREADS):
        case.server.run("fsfreeze --freeze /")
        wait_until(lambda: stuck_threads(case) == THREADS, "all nfsd threads to get stuck")
        # Several probes pass in this time.
        time.sleep(5 if case.short else 40)
        check(connects(case) == 1, "the client gave up on a server that is merely slow")

        remove_device(case, case.server, "with all threads stuck")
        check(stuck_threads(case) == THREADS, "the threads did not stay stuck")
        case.server.run("fsfreeze --unfreeze /")
        add_device(case, case.server)
    case.server.run(f"umount --lazy {case.pair.export}; exportfs -f")
