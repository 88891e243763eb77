# SPDX-License-Identifier: GPL-2.0-only
"""The client is disconnected again and again, and memory stays flat at both ends."""

from rig.case import TRANSPORTS
from rig.errors import check
from rig.faults import connects, until_traffic, wait_until_released, writing
from rig.record import RECORD

ROUND = 100
# The smallest buffer of a connection is 8 KiB, and meminfo wanders by a few hundred.
ALLOWED_GROWTH_KIB = 2048


def disconnect(case, times):
    case.client.run(f"""
        address=$(echo {TRANSPORTS}/dstaddr)
        made() {{ grep -oP 'xprt:\\trdma( \\d+){{2}} \\K\\d+' /proc/self/mountstats; }}
        for _ in $(seq {times}); do
            before=$(made)
            echo {case.server.address} >$address
            while [ $(made) = $before ]; do sleep 0.05; done
        done
        {until_traffic(case, case.client)}""", 30 + 10 * times)


def kernel_memory(host):
    lines = host.run("echo 3 >/proc/sys/vm/drop_caches; "
                     "grep -E '^(SUnreclaim|VmallocUsed)' /proc/meminfo").splitlines()
    return sum(int(line.split()[1]) for line in lines)


def run(case):
    rounds = [5] if case.short else [ROUND] * 10
    usage = []
    for times in rounds:
        with case.mounted(may_reconnect=True), writing(case):
            disconnect(case, times)
            check(connects(case) > times, f"only {connects(case)} connections")
        wait_until_released(case)
        usage.append(case.pair.on_both(kernel_memory))

    if not case.short:
        check(case.client.number(f"wc -l <{RECORD}/events") == 512, "the history is not bounded")

    # KASAN's quarantine counts as slab memory. There, the scenario "leaks" does this job.
    if len(usage) > 1 and not case.debug:
        for side, first, last in zip(("client", "server"), usage[0], usage[-1]):
            case.note(f"the {side}'s kernel memory grew by {last - first} KiB")
            check(last - first <= ALLOWED_GROWTH_KIB, f"the {side} leaks: {usage}")
