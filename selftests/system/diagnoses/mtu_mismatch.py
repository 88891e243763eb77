# SPDX-License-Identifier: GPL-2.0-only
"""With an MTU mismatch small RPCs work and a READ hangs. The log and the doctor say why."""

import contextlib

from lib.errors import check
from lib.record import Log, doctor_finds
from system.support.causes import changed
from system.support.filters import JUMBO_FRAMES, filtering

VERSIONS = ("3",)
PAIRINGS = ("ours/ours",)
# The debug kernel has no traffic policing.
KERNELS = ("stock",)


def read_through(case, host, fault, *parts):
    name = f"from-{host.name}"
    wanted = case.random_file(case.server, f"{case.on_server}/{name}", 100_000)
    log = Log(case.server)
    with contextlib.ExitStack() as faulty:
        faulty.enter_context(fault)
        with case.mounted(may_reconnect=True):
            reader = case.client.start(f"sha256sum {case.on_client}/{name}")
            case.note(log.wait_for("connection lost", "an MTU mismatch", *parts))
            case.note(doctor_finds(case.client, "", "mtu", "eth0 has MTU 9000", "the same MTU"))
            faulty.close()
            check(reader.wait().split()[0] == wanted, "the READ brought wrong data")


def run(case):
    case.reload()
    read_through(case, case.client, filtering(case.client, JUMBO_FRAMES),
                 "retries exhausted", "rdma_write of")
    read_through(case, case.server,
                 changed(case.server, "ip link set eth0 mtu 1500", "ip link set eth0 mtu 9000"))
