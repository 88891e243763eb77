# SPDX-License-Identifier: GPL-2.0-only
"""The server recalls delegations: a callback is delivered and answered for each."""

from lib.errors import check, wait_until
from lib.trace import tracing
from system.support.case import pause

DISRUPTIVE = False
VERSIONS = ("4.0", "4.1", "4.2")
FILES = 32
# More than the backchannel has slots, so that they are used again. It is less than FILES
# because nfsd's Bloom filter of recent recalls withholds a few delegations by chance.
FEWEST_DELEGATIONS = 17


def state_event(case):
    """It has been renamed since Linux 6.1."""
    events = case.server.run("ls /sys/kernel/tracing/events/nfsd").split()
    return "nfsd_cb_new_state" if "nfsd_cb_new_state" in events else "nfsd_cb_state"


def check_callback_path(case, trace):
    event = state_event(case)
    wait_until(lambda: any("state=UP" in text for text in trace.find(event)), "the callback path")
    protocol = "tcp" if case.version == "4.0" else "rdma"
    setups = trace.find("nfsd_cb_setup")
    check(setups and all(f"proto={protocol} " in text for text in setups),
          f"callbacks do not go over {protocol}: {setups}")


def count_delegations(case):
    inodes = case.server.run(f"cd {case.on_server}; stat -c %i $(seq {FILES})").split()
    leases = case.server.run("grep DELEG /proc/locks")
    return sum(f":{inode} " in leases for inode in inodes)


def run(case):
    case.server.run(f"cd {case.on_server}; for n in first $(seq {FILES}); do echo old >$n; done")
    with (tracing(case.server, "nfsd/nfsd_cb_setup", f"nfsd/{state_event(case)}",
                  "nfsd/nfsd_cb_recall_done") as server,
          tracing(case.client, "nfs4/nfs4_cb_recall") as client,
          case.mounted()):
        # NFSv4.0 sets up its callback path at the first OPEN, and delegates nothing until then.
        holder = case.client.start(f"""
            cd {case.on_client}
            exec {{fd}}<first
            {pause("first")}
            for n in $(seq {FILES}); do exec {{fd}}<$n; read -u $fd; done
            {pause("holding")}""")
        case.wait_for_pause(holder, "first")
        check_callback_path(case, server)
        case.signal("first")
        case.wait_for_pause(holder, "holding")
        delegations = count_delegations(case)
        check(delegations >= FEWEST_DELEGATIONS, f"only {delegations} delegations")

        # Each open for writing waits until the client has returned the delegation.
        case.server.run(f"""
            cd {case.on_server}
            for n in $(seq {FILES}); do echo new $n >$n & done; wait""")
        wait_until(lambda: len(server.find("nfsd_cb_recall_done")) >= delegations, "the answers")
        answers = server.find("nfsd_cb_recall_done")
        check(all(text.endswith("status=0") for text in answers), f"recalls failed: {answers}")
        recalls = len(client.find("nfs4_cb_recall"))
        check(recalls == delegations, f"the client saw {recalls} recalls, not {delegations}")

        case.signal("holding")
        holder.wait()
        seen = case.client.run(f"cd {case.on_client}; cat $(seq {FILES})").splitlines()
        check(seen == [f"new {n}" for n in range(1, FILES + 1)], f"the client reads {seen}")
