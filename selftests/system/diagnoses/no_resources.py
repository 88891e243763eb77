# SPDX-License-Identifier: GPL-2.0-only
"""A host that has no memory for a connection says so, and its client is sent to that log."""

from system.faults.no_memory import failing_allocations
from system.support.causes import blames
from system.support.faults import force_disconnect, writing

VERSIONS = ("3",)
PAIRINGS = ("ours/ours",)
KERNELS = ("debug",)


def run(case):
    case.reload()
    with case.mounted("noacl", may_reconnect=True), writing(case, 1) as load:
        with failing_allocations(case.client), blames(case.client, "no_resources", "free memory"):
            force_disconnect(case)
        load.wait_for_progress()
        with (failing_allocations(case.server), blames(case.server, "no_resources", "free memory"),
              blames(case.client, "rejected", "out of memory")):
            force_disconnect(case)
