# SPDX-License-Identifier: GPL-2.0-only
"""nfsrdma settings knows each sysctl, who has an older value, and likely mistakes.

The script that modprobe runs applies sysctl.d.
"""

import contextlib

from lib import cache
from lib.errors import check
from lib.host import TOOLS
from lib.record import Log, connections, nfsrdma, nfsrdma_json
from system.support.case import SYSCTLS
from system.support.faults import setting

VERSIONS = ("3",)
PAIRINGS = ("ours/ours",)
CHANGES = {"rdma_slot_table_entries": 32, "rdma_max_inline_read": 4096,
           "rdma_max_inline_write": 16384, "rdma_traffic_class": 26,
           "svc_rdma.max_requests": 128, "svc_rdma.max_req_size": 5000}
OLDER = {"client": {"rdma_slot_table_entries": 128, "rdma_max_inline_read": 8192,
                    "rdma_max_inline_write": 8192, "rdma_traffic_class": 0},
         "server": {"rdma_traffic_class": 0, "svc_rdma.max_requests": 64,
                    "svc_rdma.max_req_size": 8192}}
FILE = "/etc/sysctl.d/rpcrdma-test.conf"


def settings(host):
    return {one["name"].removeprefix("sunrpc."): one
            for one in nfsrdma_json(host, "settings")["settings"]}


@contextlib.contextmanager
def changed(host):
    with contextlib.ExitStack() as stack:
        for name, value in CHANGES.items():
            stack.enter_context(setting(host, f"{SYSCTLS}/{name.replace('.', '/')}", value))
        yield


def check_all_is_well(host):
    for name, one in settings(host).items():
        check(one["min"] <= one["value"] <= one["max"] and "newer module" not in one["meaning"]
              and not one["older"] and not one["warnings"], f"{name} on the {host.name}: {one}")


def check_older(host):
    found, (line,) = settings(host), connections(host, host.name)
    older = {name: [(old["id"], old["value"]) for old in one["older"]]
             for name, one in found.items() if one["older"]}
    check(older == {name: [(int(line["id"]), value)] for name, value in OLDER[host.name].items()},
          f"the {host.name} takes for older: {older}")
    check({name for name in found if found[name]["warnings"]}
          == {"rdma_traffic_class", "svc_rdma.max_req_size"}, f"the warnings of {found}")


def check_sysctl_d(host):
    log = Log(host)
    host.send(cache.TOP / "packaging/apply-sysctls.sh")
    host.run(f"""
        mkdir -p /etc/sysctl.d
        printf '%s\\n' sunrpc.rdma_max_inline_read=1 sunrpc.rdma_slot_table_entries=48 \\
            sunrpc/rdma_traffic_class=104 sunrpc.svc_rdma.max_requests=80 \\
            sunrpc.tcp_slot_table_entries=7 >{FILE}
        {TOOLS}/apply-sysctls.sh; rm {FILE}""")
    values = host.run(f"cd {SYSCTLS}; cat rdma_slot_table_entries rdma_traffic_class "
                      "svc_rdma/max_requests tcp_slot_table_entries").split()
    check(values == ["48", "104", "80", "2"], f"sysctl.d gave {values}")
    log.wait_for("a setting is not in force", "rdma_max_inline_read")


def run(case):
    case.reload()
    with case.mounted():
        case.check_round_trip("before", 1)
        case.pair.on_both(check_all_is_well)
        with changed(case.client), changed(case.server):
            case.pair.on_both(check_older)
            case.note(nfsrdma(case.server, "settings"))
    with changed(case.client), changed(case.server), case.mounted():
        case.check_round_trip("after", 1)
        for found in case.pair.on_both(settings):
            check(not any(one["older"] for one in found.values()), f"a new mount is old: {found}")
    with changed(case.client):
        check_sysctl_d(case.client)
