# SPDX-License-Identifier: GPL-2.0-only
"""A healthy mount logs nothing, and the record and nfsrdma show what it does."""

import re

from lib.errors import check, wait_until
from lib.record import RECORD, Events, Log, connections, nfsrdma, nfsrdma_json
from peer.requester import LEAST_GRANT
from system.support.faults import wait_until_released, writing

PAIRINGS = ("ours/ours",)
SIZE = 1_234_567


def check_record(case):
    wait_until(lambda: all(connections(host, host.name)[0]["credits_used"] == "0"
                           for host in case.ours()), "the last Reply")
    (client,), (server,) = (connections(host, host.name) for host in case.ours())
    for line, other in ((client, server), (server, client)):
        wanted = {"state": "established", "device": "rxe0", "peer": other["local"],
                  "inline_send": "8192", "inline_receive": "8192", "remote_invalidation": "1",
                  "reconnects": "0", "last_error": "none", "oldest_call_ms": "0"}
        check(wanted.items() <= line.items(), f"wanted {wanted} in {line}")
        check(SIZE < int(line["bytes_sent"]) < SIZE + 20_000, f"{SIZE} bytes were sent: {line}")
        check(abs(int(line["rpcs"]) - int(other["rpcs"])) <= 1, f"{line} and {other} differ")
        check(line["credits"] == other["credits"] and int(line["credits"]) >= LEAST_GRANT,
              f"the credits of {line} and {other}")
        check(1 << 15 < int(line["memory"]) < 8 << 20, f"an unlikely amount of memory: {line}")
    check(int(client["mrs"]) > 0 and client["peer"] == f"{case.server.address}:20049", f"{client}")
    check(len(connections(case.server, "listener")) == 2, "the listeners are not shown")


def check_live_figures(case):
    with writing(case):
        for host in case.ours():
            line, = nfsrdma_json(host, "top -n 1 -d 2")["connections"]
            check(line["rpcs_per_second"] > 0 and line["bytes_sent_per_second"] > 0, f"{line}")
        table = nfsrdma(case.client, "top -n 1 --connections")
        check(re.search(r"RPCS/S.*\n.* \d+/64 .* /mnt$", table.strip()), table)
        case.note(table)
        with case.server_stalled():
            wait_until(lambda: all(int(connections(host, host.name)[0]["oldest_call_ms"]) > 500
                                   for host in case.ours()), "both ends to show an old Call")


def run(case):
    case.reload()
    logs, events = case.pair.on_both(Log), case.pair.on_both(Events)
    with case.mounted():
        case.check_round_trip("file", SIZE)
        check_record(case)
        status = nfsrdma(case.client, "status")
        check(re.search(r"out of tree.*\n.*\n.*client .*:20049 +rxe0 +established .* /mnt$",
                        status.strip()), status)
        report = nfsrdma_json(case.client, "doctor")["findings"]
        passed = {finding["check"] for finding in report if finding["level"] == "ok"}
        wanted = {"module", "device", "management queue", "mount", "route", "mtu", "listener",
                  "rpc", "counters"}
        check(passed >= wanted and all(finding["level"] == "ok" for finding in report), f"{report}")
        check("nfsd listens for RDMA" in nfsrdma(case.server, "doctor"), "the server's doctor")
        case.note(status)
    wait_until_released(case)

    for host, log, history in zip(case.ours(), logs, events):
        check(not log.lines(), f"the {host.name} logged {log.lines()}")
        check({(event["event"], event["expected"]) for event in history.all()}
              == {("connected", "1"), ("disconnected", "1")}, f"{history.all()}")
        check("ffff" not in host.run(f"cat $(find {RECORD}/ -type f -perm -u=r)"),
              "the record shows a kernel address")
    with case.mounted(may_reconnect=True):
        check_live_figures(case)
