# SPDX-License-Identifier: GPL-2.0-only
"""One remote access error under bonnie++ is named, closes the connection, and hangs nothing."""

from rig.errors import check, wait_until
from rig.faults import KNOBS, Log, connects, writing

NEEDS_KNOBS = True


def run(case):
    mebibytes, files = (4, 0) if case.short else (48, 1)
    log = Log(case.server)
    with case.mounted(may_reconnect=True), writing(case) as load:
        bonnie = case.client.start(
            f"bonnie++ -d {case.on_client} -u root -f -q -r 0 -s {mebibytes} -n {files} -z 1")
        wait_until(lambda: "Bonnie" in case.server.run(f"ls {case.on_server}"), "bonnie++")
        case.server.run(f"echo 1 >{KNOBS}/corrupt_key")
        log.wait_for("connection lost")
        load.wait_for_progress()
        bonnie.wait(1800)

        lines = log.lines()
        check(len(lines) == 1 and "remote access error" in lines[0],
              f"wanted one line with the first error, and none for the flushes: {lines}")
        check(connects(case) == 2, f"{connects(case) - 1} reconnects for one error")
