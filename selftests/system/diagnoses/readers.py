# SPDX-License-Identifier: GPL-2.0-only
"""The record is read without a pause while connections fail and the module is swapped."""

from lib.errors import check
from lib.record import RECORD, parse
from system.support.case import SCRATCH
from system.support.faults import force_disconnect, writing

VERSIONS = ("3",)
PAIRINGS = ("ours/ours",)
STOP = f"{SCRATCH}.stop-reading"


def run(case):
    # The first descriptor stays open over the unload.
    readers = [host.start(f"""
        rm -f {STOP}; exec 3<{RECORD}/connections
        until [ -e {STOP} ]; do cat {RECORD}/connections {RECORD}/events 2>/dev/null || true; done |
            awk 'NR % 7 == 0'
        ! cat <&3 2>/dev/null""") for host in case.ours()]
    with case.mounted(may_reconnect=True), writing(case) as load:
        for _ in range(3 if case.short else 30):
            force_disconnect(case)
            load.wait_for_progress()
    case.reload()
    case.pair.on_both(lambda host: host.run(f"touch {STOP}"))
    for reader in readers:
        check(any(line.get("state") == "established" for line in parse(reader.wait())),
              "a reader never saw a connection")
