# SPDX-License-Identifier: GPL-2.0-only
"""A peer's counters, series and last error outlive its connections. top has one row for it."""

import re

from lib.errors import check, wait_until
from lib.record import connections, nfsrdma, nfsrdma_json
from system.support.faults import wait_until_released, writing
from system.support.metrics import scrape

VERSIONS = ("3",)
PAIRINGS = ("ours/ours",)
NCONNECT, RESTARTS = 2, 3


def check_top(case):
    for host, other, latency in ((case.server, case.client, r"[\d.]+[mu]?s +[\d.]+[mu]?s"),
                                 (case.client, case.server, r"\d+ +[\d.]+[mu]?s")):
        table = nfsrdma(host, f"top -N -n 1 -d 2 {other.address}")
        case.note(table)
        _, _, total, row = table.splitlines()
        check(re.fullmatch(rf"{other.address} +{NCONNECT} +[1-9]\d* .*{latency}", row)
              and total.startswith("all ") and len(row) <= 80, table)


def wait_for_all_connections(case):
    wait_until(lambda: [line["state"] for line in connections(case.server, "server")]
               == ["established"] * NCONNECT, "all connections")


def lasting(series):
    return {name: value for name, value in series.items()
            if re.match(r"nfsrdma_(peer|host)_\w+_(total|bucket|sum|count){", name)}


def run(case):
    case.reload()
    with case.mounted(f"nconnect={NCONNECT}", may_reconnect=True):
        with writing(case) as load:
            wait_for_all_connections(case)
            check_top(case)
            first = scrape(case.server)
            for _ in range(RESTARTS):
                case.pair.stop_nfsd()
                case.pair.start_nfsd()
                load.wait_for_progress()
                wait_for_all_connections(case)
        writes = case.stats().operations["WRITE"]
    wait_until_released(case)

    (client,), (server,) = (nfsrdma_json(host, "status")["peers"] for host in case.ours())
    wanted = {"peer": case.client.address, "connections": 0, "connects": NCONNECT * (RESTARTS + 1),
              "lost_connections": NCONNECT * RESTARTS, "last_error": "closed_by_nfsd"}
    check(wanted.items() <= server.items(), f"wanted {wanted} in {server}")
    check(client["peer"] == case.server.address and client["connects"] >= server["connects"]
          and client["last_error"] != "none", f"the client has {client}")
    # After each reconnect the client asks for credits with a NULL Call, which is no RPC of its own.
    check(writes <= server["rpcs"] <= client["rpcs"] + NCONNECT * RESTARTS,
          f"{writes} WRITEs, but {server} and {client}")
    status = nfsrdma(case.server, "status")
    case.note(status)
    check(re.search(rf"Last error with client {case.client.address}, .* ago: nfsd closed", status),
          status)

    before, after = lasting(first), lasting(scrape(case.server))
    check(before.keys() == after.keys() and all(before[name] <= after[name] for name in before),
          f"series have come, gone or fallen:\n{before}\n{after}")
    rpcs = f'nfsrdma_peer_rpcs_total{{role="server",peer="{case.client.address}"}}'
    check(0 < before[rpcs] < after[rpcs] == after['nfsrdma_host_rpcs_total{role="server"}']
          == server["rpcs"], f"the metrics differ from {server}:\n{after}")
