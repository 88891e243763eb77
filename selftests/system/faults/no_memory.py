# SPDX-License-Identifier: GPL-2.0-only
"""Every allocation by the module fails: writeback goes on, and a reconnect waits for memory."""

import contextlib
import time

from lib.errors import check
from system.support.faults import connects, force_disconnect, writing

KERNELS = ("debug",)
INJECTORS = ("/sys/kernel/debug/failslab", "/sys/kernel/debug/fail_page_alloc")
BUDGET = 1_000_000


@contextlib.contextmanager
def failing_allocations(host):
    """Those with the module among their last callers. Further back, it was only interrupted."""
    size, start = host.run("awk '$1 == \"rpcrdma\" { print $2, $6 }' /proc/modules").split()
    for injector in INJECTORS:
        host.run(f"""
            cd {injector}
            echo {start} >require-start; echo {hex(int(start, 16) + int(size))} >require-end
            echo 10 >stacktrace-depth; echo 0 >verbose; echo N >ignore-gfp-wait
            echo {BUDGET} >times; echo 100 >probability""")
    yield
    for injector in INJECTORS:
        host.run(f"echo 0 >{injector}/probability")
    check(host.number(f"cat {INJECTORS[0]}/times") < BUDGET, f"nothing failed on {host.name}")


def run(case):
    # Creating a file would ask for an ACL, whose Reply does need new pages.
    with case.mounted("noacl", may_reconnect=True):
        # The pools are still at their reserves.
        with failing_allocations(case.client), failing_allocations(case.server):
            with writing(case, 16):
                case.check_round_trip("buffered", 3_000_001)
        check(connects(case) == 1, "the lack of memory broke the connection")

        for host in (case.client, case.server):
            with writing(case), failing_allocations(host):
                before = connects(case)
                force_disconnect(case)
                time.sleep(2 if case.short else 10)
                check(connects(case) == before, f"the {host.name} connected without memory")
