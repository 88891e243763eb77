# SPDX-License-Identifier: GPL-2.0-only
"""One remote access error under bonnie++ is named, closes the connection, and hangs nothing."""

from lib.errors import check, wait_until
from lib.record import RECORD, Events, Log, nfsrdma
from system.support.faults import connects, writing
from system.support.knobs import KNOBS

NEEDS_KNOBS = True
PAIRINGS = ("ours/ours", "stock/ours")


def check_evidence(case, event):
    check(event["cause"] == "remote_access_error" and event["failed_op"].startswith("rdma_")
          and int(event["failed_length"]) > 0 and int(event["failed_xid"], 16)
          and int(event["failed_key"], 16) and len(event["before"].split(",")) == 4,
          f"the event lacks the failed request: {event}")
    told = nfsrdma(case.server, "events")
    check(f"XID {event['failed_xid']}, key {event['failed_key']}" in told, told)
    case.note(told[told.rindex("\n", 0, told.rindex("remote access error")):].strip())

    unprivileged = case.server.run(f"setpriv --reuid 65534 cat {RECORD}/events")
    check(event["failed_xid"] in unprivileged and event["failed_key"] not in unprivileged
          and "_key" not in unprivileged, f"any user can read keys:\n{unprivileged}")


def run(case):
    mebibytes, files = (4, 0) if case.short else (48, 1)
    case.reload()
    log, events = Log(case.server), Events(case.server)
    with case.mounted(may_reconnect=True), writing(case) as load:
        bonnie = case.client.start(
            f"bonnie++ -d {case.on_client} -u root -f -q -r 0 -s {mebibytes} -n {files} -z 1")
        wait_until(lambda: "Bonnie" in case.server.run(f"ls {case.on_server}"), "bonnie++")
        case.server.run(f"echo 1 >{KNOBS}/corrupt_key")
        event = events.wait_for("disconnected")
        load.wait_for_progress()
        bonnie.wait(1800)

        lines = log.lines()
        check(len(lines) == 2 and "remote access error" in lines[0] and "again" in lines[1],
              f"wanted the first error and the recovery, and nothing of the flushes: {lines}")
        check(connects(case) == 2, f"{connects(case) - 1} reconnects for one error")
    check_evidence(case, event)
