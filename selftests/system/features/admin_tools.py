# SPDX-License-Identifier: GPL-2.0-only
"""What nfs-utils and the kernel's own files show and accept is as with the in-tree module.

nfsrdma shows a server's budget and its limits.
"""

import re

from lib.errors import check
from lib.record import NFSRDMA, connections, nfsrdma, nfsrdma_json
from system.support.case import SYSCTLS, TRANSPORTS

VERSIONS = ("3",)
CWND_SCALE = 256


def check_has(host, command, *patterns):
    output = host.run(command)
    for pattern in patterns:
        check(re.search(pattern, output, re.MULTILINE), f"no '{pattern}' from {command}:\n{output}")


def check_tools(case):
    point, transport = case.pair.mount_point, case.stats().transport
    check_has(case.client, f"mountstats --xprt {point}", "Transport protocol: rdma",
              rf"RPC requests: {transport['rpcsends']}$")
    check_has(case.client, f"mountstats --raw {point}", r"xprt:\trdma( \d+){27}$")
    check_has(case.client, f"mountstats iostat 1 2 {point}", "rpc bklog")
    check_has(case.client, f"nfsiostat 1 2 {point}", f"mounted on {point}", "^write:")


def granted(case):
    if case.pairing.server == "ours":
        return int(connections(case.server, "server")[0]["credits"])
    return case.server.number(f"cat {SYSCTLS}/svc_rdma/max_requests")


def check_files(case):
    address = re.escape(case.server.address)
    credits = granted(case)
    check_has(case.client, "cat /proc/mounts", f"proto=rdma,port=20049,.*addr={address}")
    check_has(case.client, f"cd {TRANSPORTS}; cat dstaddr srcaddr xprt_info xprt_state",
              f"^{address}$", "<not a socket>", "^src_port=0$", "^dst_port=20049$",
              "^max_num_slots=128$", f"^cong_win={CWND_SCALE * credits}$", "CONNECTED")
    check_has(case.client, "cat /sys/kernel/debug/sunrpc/rpc_xprt/*/info",
              "^netid: rdma$", f"^addr:  {address}$", "^port:  20049$")
    check_has(case.server, f"cat {SYSCTLS}/transports", "^rdma (1048576|4194304)$")
    check_has(case.server, "dmesg", "Registered rdma transport", "Registered rdma backchannel")
    check("20049" not in case.server.run("rpcinfo -p"), "the listener is registered with rpcbind")


def check_budget(case):
    server = case.server
    size = int(server.run(f"cat {SYSCTLS}/svc_rdma/memory_budget_mib")) << 20
    budget = nfsrdma_json(server, "status")["budget"]
    shares = {share["share"]: share for share in budget["shares"]}
    check(budget["size"] == size and not budget["waiters"]
          and 0 < shares["connections"]["used"] < shares["connections"]["limit"] < size,
          f"an unlikely budget: {budget}")
    check_has(server, f"{NFSRDMA} status", "memory budget: ", *(rf"^{name} +\d" for name in shares))
    check_has(server, f"{NFSRDMA} metrics --connections", f"^nfsrdma_budget_bytes {size}$",
              '^nfsrdma_budget_share_used_bytes{share="connections"} [1-9]',
              "^nfsrdma_connection_budget_used_bytes{.*} [1-9]",
              "^nfsrdma_connection_budget_awaited_bytes{.*} 0$")


def check_limits(case):
    report = nfsrdma(case.server, "doctor")
    check(re.search(r"^ok +limits: .*[1-9]\d* of 1024 IPv4 neighbours", report, re.M), report)
    # The tested 6.12 has the backport.
    check(("connections to nfsd" in report) == case.is_before("6.12")
          and "limits: 0 of 140" not in report, report)
    check(("NFSv4 clients" in report) == case.is_before("6.13"), report)


def run(case):
    case.pair.stop_nfsd()
    # Debian's /etc/services lacks nfsrdma, which is the default of rdma-port.
    case.server.run(r"""
        mkdir -p /etc/nfs.conf.d; printf '[nfsd]\nrdma=y\nrdma-port=20049\n' \
            >/etc/nfs.conf.d/rdma.conf
        rpc.nfsd 4; rm /etc/nfs.conf.d/rdma.conf""")
    listeners = case.server.run("cat /proc/fs/nfsd/portlist").splitlines()
    check(listeners.count("rdma 20049") == 2, f"wanted IPv4 and IPv6 listeners: {listeners}")
    with case.mounted():
        case.check_round_trip("shown")
        check_tools(case)
        check_files(case)
        check_limits(case)
        if case.pairing.server == "ours":
            check_budget(case)

    # With port 0 the client asks rpcbind, which knows only nfsd's TCP port.
    case.server.run("echo rdma 2049 >/proc/fs/nfsd/portlist")
    with case.mounted("port=0"):
        case.check_round_trip("bound", 1)
        check_has(case.client, f"cat {TRANSPORTS}/xprt_info", "^dst_port=2049$")
    case.pair.stop_nfsd()
    case.pair.start_nfsd()
