# SPDX-License-Identifier: GPL-2.0-only
"""Connections can be made, but packets are late, some are lost, the large ones are, or all."""

import re

from lib.errors import check
from lib.record import doctor_finds, nfsrdma
from system.support.causes import delayed_link, run_each
from system.support.faults import prepare_for_loss, writing
from system.support.filters import DATA, FULL_PACKETS, dropping, prepare_for_filters

VERSIONS = ("3",)
PAIRINGS = ("ours/ours", "ours/stock")
# The debug kernel has no filters for traffic.
KERNELS = ("stock",)
RISING = r"warning counters: .* rxe0/1 rose .*(retry_err|duplicate_request|seq\w*) by [1-9]"


def round_trip_ms(report):
    found = re.findall(r"rpc: the round-trip time of a NULL Call .* is ([\d.]+) ms", report)
    check(found, f"no round-trip time in:\n{report}")
    return float(found[0])


def test_healthy(case):
    report = nfsrdma(case.client, f"doctor {case.server.address}")
    case.note(report)
    check(round_trip_ms(report) > 0 and "in a Read chunk passes" in report
          and report.endswith("No fault found.\n"), report)


def test_delay(case):
    with delayed_link(case, 50):
        report = nfsrdma(case.client, f"doctor {case.server.address}")
    case.note(report)
    check(round_trip_ms(report) >= 50 and "warning rpc: " in report
          and "No fault found" not in report, report)


def test_loss(case):
    with (case.mounted(may_reconnect=True), writing(case, 1),
          dropping(case.client, DATA, 33), dropping(case.server, DATA, 33)):
        reports = [nfsrdma(host, "doctor") for host in (case.client, case.server)]
    for report in reports:
        case.note(report)
        check(re.search(RISING, report) and "No fault found" not in report, report)
    check(round_trip_ms(reports[0]) > 0, reports[0])


def test_only_small_rpcs_pass(case):
    with dropping(case.server, FULL_PACKETS):
        case.note(doctor_finds(case.client, case.server.address, "rpc", "small RPCs pass",
                               "32.0 KiB does not", "MTU"))


def test_no_rpc_passes(case):
    with dropping(case.server, DATA):
        case.note(doctor_finds(case.client, case.server.address, "rpc", "accepts a connection",
                               "a NULL Call does not pass", "not acknowledged"))


def run(case):
    prepare_for_loss(case)
    case.pair.on_both(prepare_for_filters)
    case.reload()
    return run_each(case, globals())
