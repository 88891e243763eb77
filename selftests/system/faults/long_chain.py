# SPDX-License-Identifier: GPL-2.0-only
"""With 3 scatter entries and 16 Send Queue entries, one transfer is longer than the queue."""

from lib.errors import check
from system.support.faults import writing
from system.support.knobs import device_limits

PAIRINGS = ("ours/ours",)
NEEDS_KNOBS = True


def run(case):
    waits = case.server_counter("sq_starve")
    with (device_limits(case.server, max_queue_depth=16, max_sges=3),
          device_limits(case.client, max_region_pages=30), case.mounted(), writing(case)):
        for number in range(1 if case.short else 20):
            case.check_round_trip(f"large{number}", 2_345_679)
        check(case.stats().transport["local_invalidates"] > 0, "no chunk had several regions")
    check(case.server_counter("sq_starve") > waits, "the Send Queue was never full")
