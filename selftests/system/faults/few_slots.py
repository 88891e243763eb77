# SPDX-License-Identifier: GPL-2.0-only
"""64 writers share 4 slots, and then 4 credits: no wake-up is lost."""

import time

from lib.errors import check
from system.support.case import SYSCTLS, TRANSPORTS
from system.support.faults import setting, writing


def run(case):
    for host, sysctl, shown in ((case.client, "rdma_slot_table_entries", "max_num_slots=4"),
                                (case.server, "svc_rdma/max_requests", f"cong_win={4 * 256}")):
        with setting(host, f"{SYSCTLS}/{sysctl}", 4), case.mounted(), writing(case, 64):
            info = case.client.run(f"cat {TRANSPORTS}/xprt_info").split()
            check(shown in info, f"no {shown} in {info}")
            time.sleep(0 if case.short else 30)
