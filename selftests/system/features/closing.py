# SPDX-License-Identifier: GPL-2.0-only
"""An admin closes a client's connections, and then those with old settings, under verified I/O.

Nobody else can.
"""

from lib.errors import check, wait_until
from lib.record import NFSRDMA, RECORD, Events, connections, nfsrdma, nfsrdma_json
from system.support.case import SYSCTLS
from system.support.faults import setting, writing

VERSIONS = ("3", "4.1")
PAIRINGS = ("ours/ours",)
NCONNECT = 3
RATE = 2
NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups"
ROOT_WITHOUT_THE_RIGHT = "setpriv --bounding-set -net_admin"


def established(host):
    """Once all are."""
    lines = list[dict[str, str]]()

    def all_are():
        lines[:] = connections(host, host.name)
        return [line["state"] for line in lines] == ["established"] * NCONNECT

    wait_until(all_are, f"the {host.name}'s {NCONNECT} connections")
    return {int(line["id"]): line for line in lines}


def closed(host, arguments):
    return {line["id"] for line in nfsrdma_json(host, f"close {arguments}")["connections"]}


def check_leaves_alone(case):
    server, before = case.server, established(case.server)
    check(closed(server, f"--dry-run {case.client.address}") == set(before), "--dry-run's list")
    check("no connection with such a host" in nfsrdma(server, "close 192.0.2.77", 1), "a stranger")
    for user in (NOBODY, ROOT_WITHOUT_THE_RIGHT):
        said, status = server.attempt(f"{user} {NFSRDMA} close {case.client.address}")
        check(status == 3 and "only an admin" in said, f"{user} got {status}: {said}")
    listener = connections(server, "listener")[0]["id"]
    for text, error in ((listener, "Invalid argument"), ("many", "Invalid argument"),
                        ("4000000000", "No such file")):
        said, status = server.attempt(f"/bin/echo {text} | tee {RECORD}/close")
        check(status and error in said, f"writing {text} gave {status}: {said}")
    check(established(server).keys() == before.keys(), "a connection was closed")


def check_closes_client(case, load):
    before, events = established(case.server), Events(case.server)
    check(closed(case.server, f"--rate {RATE} {case.client.address}") == set(before), "the list")
    load.wait_for_progress()
    wait_until(lambda: len(events.all("disconnected")) >= NCONNECT, "the connections to end")
    ends = events.all("disconnected")
    check({(int(end["id"]), end["cause"], end["expected"]) for end in ends}
          == {(number, "closed_by_admin", "1") for number in before}, f"the server has {ends}")
    # An event comes some time after its write, so this allows for one step.
    span = float(ends[-1]["time"]) - float(ends[0]["time"])
    check(span >= (NCONNECT - 2) / RATE, f"all were closed within {span} s")
    check(not established(case.server).keys() & before.keys(), "a connection has stayed")


def check_renews(host, load, sysctl, value, key):
    def values():
        return [line[key] for line in established(host).values()]

    old = established(host)
    with setting(host, f"{SYSCTLS}/{sysctl}", value):
        first = min(old)
        check(closed(host, f"--id {first}") == {first}, f"{first} was not closed")
        wait_until(lambda: values().count(str(value)) == 1, "one new connection")
        check(closed(host, "--old-settings") == set(old) - {first}, "not just the old ones")
        load.wait_for_progress()
        wait_until(lambda: values() == [str(value)] * NCONNECT, f"{key}={value}")
        check(not closed(host, "--old-settings"), "new connections count as old")


def run(case):
    with case.mounted(f"nconnect={NCONNECT}", may_reconnect=True), writing(case) as load:
        check_leaves_alone(case)
        check_closes_client(case, load)
        check_renews(case.server, load, "svc_rdma/max_requests", 96, "set_credits")
        check_renews(case.client, load, "rdma_max_inline_write", 4096, "inline_send")
