# SPDX-License-Identifier: GPL-2.0-only
"""dbench's office workload, which checks the result of each operation."""

from lib.errors import check
from system.support.faults import writing


def run(case):
    clients, seconds = (2, 5) if case.short else (8, 60)
    with case.mounted(), writing(case, 1):
        report = case.client.run(f"dbench -D {case.on_client} -t {seconds} {clients}", 900)
        check("Throughput" in report and "ERROR" not in report, report[-2000:])
        case.note(report.splitlines()[-1])
