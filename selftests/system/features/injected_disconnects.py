# SPDX-License-Identifier: GPL-2.0-only
"""sunrpc's own fault injection disconnects both ends at random, under load."""

from lib.errors import wait_until
from system.support.faults import connects, writing

KERNELS = ("debug",)
INJECTOR = "/sys/kernel/debug/fail_sunrpc"


def run(case):
    with case.mounted(may_reconnect=True), writing(case):
        for host in (case.client, case.server):
            before = connects(case)
            host.run(f"cd {INJECTOR}; echo Y >ignore-cache-wait; echo 0 >verbose; "
                     "echo -1 >times; echo 3 >probability")
            wait_until(lambda: connects(case) > before + (3 if case.short else 50),
                       f"disconnects by the {host.name}", 300)
            host.run(f"echo 0 >{INJECTOR}/probability")
