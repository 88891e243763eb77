# SPDX-License-Identifier: GPL-2.0-only
"""The table's life: its checks, who may change it, live mounts that follow it, and its display."""

from guest.pair import EXPORT_OPTIONS, OUR_CLIENT
from lib.errors import check
from lib.host import TOOLS
from lib.record import RECORD, Events, Log, nfsrdma, nfsrdma_json, parse
from lib.two_links import FIRST, PATHS_FILE, SECOND, apply_paths
from system.support.faults import writing
from system.support.paths import TWO_PORTS, transports, wait_for_places, with_paths

PAIRINGS = OUR_CLIENT
MACHINE = TWO_PORTS
TABLE = f"{RECORD}/paths"
SIX = {"client": "2001:db8::2", "server": "2001:db8::1"}
GOOD = f"server={FIRST.server} path=any,{SECOND.server}"
REFUSED = {
    GOOD: "must be 'end'",
    f"{GOOD} path=any,224.0.0.1\nend": "not that of one host",
    f"{GOOD} path=any,::\nend": "not that of one host",
    f"{GOOD} path=any,fe80::1\nend": "names no interface",
    f"{GOOD} path=any,fe80::1%nosuch\nend": "malformed",
    f"{GOOD} path=any,192.0.2.1:20049\nend": "malformed",
    f"{GOOD} path=::2,192.0.2.1\nend": "IPv4 and an IPv6",
    f"{GOOD} path=any,::2 path=any,0:0::02\nend": "comes twice",
}


def write_table(case, text, prefix=""):
    return case.client.attempt(f"{prefix} dd of={TABLE} bs=1M iflag=fullblock status=none",
                               stdin=f"{text}\n".encode())


def table(case):
    return [(line["local"], line["remote"]) for line in parse(case.client.run(f"cat {TABLE}"))[1:]]


def refuse_bad_tables(case):
    before = table(case)
    for text, cause in REFUSED.items():
        log = Log(case.client)
        check("Invalid argument" in write_table(case, text)[0], f"the kernel took: {text}")
        log.wait_for("stays as it is: line ", cause)
    check("too long" in write_table(case, "x" * 300_000)[0], "the kernel took a huge table")
    for user in ("setpriv --reuid 65534 --clear-groups --regid 65534",
                 "setpriv --bounding-set -net_admin", "unshare --user --map-root-user"):
        check(write_table(case, "end", user)[1] != 0, f"the table is open to: {user}")
    check(write_table(case, f"{GOOD}\nend", "unshare --net")[1] == 0, "a namespace has no table")
    check(table(case) == before, f"the table has become {table(case)}")


def check_pairs(case):
    command = f"paths check -f {PATHS_FILE} {case.pair.export}"
    case.note(nfsrdma(case.client, command))
    with SECOND.shaped([case.server]):
        report = nfsrdma(case.client, command, 1)
        check(f"FAULT     {SECOND.client} -> {SECOND.server} over RDMA" in report, report)

    everyone, one = (f"'{client}:{case.pair.export}'" for client in ("*", FIRST.client))
    case.server.run(f"exportfs -u {everyone}; exportfs -o {EXPORT_OPTIONS} {one}")
    case.note(nfsrdma(case.client, command, 1))
    case.server.run(f"exportfs -u {one}; exportfs -o {EXPORT_OPTIONS} {everyone}")


def follow_changes(case):
    case.pair.on_both(
        lambda host: host.run(f"ip address replace {SIX[host.name]}/64 dev eth1 nodad"))
    six = f"{SIX['client']} {SIX['server']}"
    apply_paths(case.client, [])
    with case.mounted("nconnect=2", may_reconnect=True), writing(case):
        for paths, wanted in (([FIRST.path, f"any {SECOND.server}"], [1, 2]),
                              ([six, "192.0.2.99 192.0.2.1"], [1, 1])):
            events = Events(case.client)
            apply_paths(case.client, paths)
            events.wait_for("moved")
            wait_for_places(case, wanted)
        events.wait_for("path_down", cause="no_local_address")
        show(case)
        events = Events(case.client)
        apply_paths(case.client, [])
        for line in transports(case):
            events.wait_for("moved", id=line["id"], cause="path_removed", device="rxe0")
        check(case.stats().resends == 0, "a change of the table sent a Call twice")


def show(case):
    status = nfsrdma_json(case.client, "status")
    lines = [line for line in status["connections"] if line["role"] == "client"][-2:]
    check(all(line["mounts"] == [case.pair.mount_point] and line["moved_for"] == "path_removed"
              and SIX["server"] in line["peer"] for line in lines), f"{lines}")
    check([path["state"] for path in status["paths"]] == ["up", "down"], f"{status['paths']}")
    for command, part in (("events", "Moved from the path"), ("metrics", "nfsrdma_path_state{")):
        check(part in nfsrdma(case.client, command), f"{command} does not show the paths")


def mount_over_the_second_path(case):
    """NFSv3 would ask mountd first, at the mount's own address."""
    apply_paths(case.client)
    case.client.run("rdma link delete rxe0")
    with case.mounted():
        wait_for_places(case, [2])
        case.check_round_trip("no-device")
    case.client.run(f"{TOOLS}/soft-roce.sh eth0")
    if case.version != "3":
        apply_paths(case.client, [])
        apply_paths(case.client)
        with FIRST.shaped([case.server]), case.mounted():
            wait_for_places(case, [2])
            case.check_round_trip("no-link")


def run(case):
    with with_paths(case):
        refuse_bad_tables(case)
        check_pairs(case)
        follow_changes(case)
        mount_over_the_second_path(case)
