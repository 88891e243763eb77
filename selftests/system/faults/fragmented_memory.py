# SPDX-License-Identifier: GPL-2.0-only
"""A server, and then a client, whose memory is fragmented page cache makes 32 connections."""

import contextlib
import time

from guest.many_mounts import many_mounts
from lib.errors import check
from lib.record import Events, connections
from system.support.case import TRANSPORTS
from system.support.faults import wait_until_released
from system.support.fragmentation import fragmented

VERSIONS = ("3",)
# KASAN's quarantine frees memory at its own pace.
KERNELS = ("stock",)
PAIRINGS = ("ours/ours",)
CONNECTIONS = 32


@contextlib.contextmanager
def without_failure(case, what):
    events, start = case.pair.on_both(Events), time.monotonic()
    yield
    failures = [event for side in events for event in side.all(expected="0")]
    attempts = sum(int(line["failed_attempts"]) for line in connections(case.client, "client"))
    case.note(f"{what}: {attempts} failed attempts in {time.monotonic() - start:.1f} s")
    check(not failures and not attempts, f"{len(failures)} failures, such as {failures[:3]}")


def check_mount(case, host):
    with fragmented(host), contextlib.ExitStack() as mounted:
        with without_failure(case, f"mounting with a fragmented {host.name}"):
            mounted.enter_context(many_mounts(case.pair, CONNECTIONS))
    wait_until_released(case)


def check_reconnect(case):
    with many_mounts(case.pair, CONNECTIONS) as mounts:
        case.client.run(f"for file in {TRANSPORTS}/dstaddr; do echo $(<$file) >$file; done")
        wait_until_released(case)
        with fragmented(case.client), without_failure(case, "reconnecting a fragmented client"):
            mounts.use_each_in_turn()
        mounts.check_connects(2)


def run(case):
    check_mount(case, case.server)
    check_mount(case, case.client)
    check_reconnect(case)
