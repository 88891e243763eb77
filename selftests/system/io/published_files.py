# SPDX-License-Identifier: GPL-2.0-only
"""Every sysctl and /proc file of ours can be read. Each kernel registers them in its own way."""

from lib import cache
from lib.errors import Skip, check
from lib.record import parse
from system.support.case import SYSCTLS

DISRUPTIVE = False
PROC = "/proc/net/rpcrdma"
CLIENT_SYSCTLS = """slot_table_entries max_inline_read max_inline_write traffic_class
    inline_write_padding memreg_strategy pad_optimize""".split()
SERVER_SYSCTLS = "max_requests max_req_size max_outbound_read_requests memory_budget_mib".split()
COUNTERS = "recv read write sq_starve rq_starve rq_poll rq_prod sq_poll sq_prod".split()
ALL_SYSCTLS = {*(f"rdma_{name}" for name in CLIENT_SYSCTLS),
               *(f"svc_rdma/{name}" for name in SERVER_SYSCTLS),
               *(f"svc_rdma/rdma_stat_{name}" for name in COUNTERS)}
SHARES = "connections credits messages transfers".split()
SHARE_KEYS = "share limit used waiting shortages".split()
MANUAL = cache.TOP / "Documentation/admin/monitoring.md"


def check_sysctls(host):
    lines = host.run(f"cd {SYSCTLS}; grep -H '' rdma_* svc_rdma/*").splitlines()
    values = dict(line.split(":") for line in lines)
    check(set(values) == ALL_SYSCTLS, f"{host.name} differs in {set(values) ^ ALL_SYSCTLS}")
    check(all(value.isdigit() for value in values.values()), f"{host.name} has {values}")


def check_proc_files(host, peer):
    wanted = {"budget": ["share=connections"], "causes": ["over_budget"], "close": [""],
              "connections": ["state=established", "budget_used=", "budget_awaited=", peer.address],
              "events": ["connected", peer.address], "paths": ["max_paths="],
              "peers": [f"peer={peer.address}", "_counts="], "settings": ["max_requests", "min="]}
    names = host.run(f"ls {PROC}").split()
    check(names == list(wanted), f"{PROC} on {host.name} has {names}")
    for name, words in wanted.items():
        text = host.run(f"cat {PROC}/{name}")
        check(any(all(word in line for word in words) for line in text.split("\n")),
              f"no line of {name} on {host.name} has {words}:\n{text}")


def check_budget(host):
    lines = parse(host.run(f"cat {PROC}/budget"))
    check([line["share"] for line in lines] == SHARES
          and all(list(line) == SHARE_KEYS for line in lines), f"{host.name} has {lines}")
    check(all(line[key].isdigit() for line in lines for key in SHARE_KEYS[1:]), f"{lines}")


def check_manual(host):
    lines = parse(host.run(f"cat {PROC}/budget {PROC}/connections {PROC}/settings {PROC}/paths"))
    manual = MANUAL.read_text()
    missing = {word for word in set(SHARES).union(*lines) if f"`{word}`" not in manual}
    check(not missing, f"{MANUAL.name} lacks {missing}")


def run(case):
    if "ours" not in case.pairing:
        raise Skip("neither end runs our module")
    with case.mounted():
        case.check_round_trip("traffic")
        for module, host, peer in ((case.pairing.client, case.client, case.server),
                                   (case.pairing.server, case.server, case.client)):
            if module == "ours":
                check_sysctls(host)
                check_proc_files(host, peer)
                check_budget(host)
                check_manual(host)
