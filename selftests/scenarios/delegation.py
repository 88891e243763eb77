# SPDX-License-Identifier: GPL-2.0-only
"""The server recalls delegations: a callback is delivered and answered for each."""

from rig.errors import check, wait_until
from rig.trace import tracing

VERSIONS = ("4.0", "4.1", "4.2")
# More than the backchannel has slots, so that they are used again.
FILES = 20


def run(case):
    server_events = ("nfsd_cb_setup", "nfsd_cb_new_state", "nfsd_deleg_read",
                     "nfsd_cb_recall_done")
    case.server.run(f"cd {case.on_server}; for n in first $(seq {FILES}); do echo old >$n; done")
    with (tracing(case.server, *(f"nfsd/{event}" for event in server_events)) as server,
          tracing(case.client, "nfs4/nfs4_cb_recall") as client,
          case.mounted()):
        # NFSv4.0 sets up its callback path at the first OPEN, and delegates nothing until then.
        holder = case.client.start(f"""
            cd {case.on_client}
            rm -f /tmp/go /tmp/done
            exec {{fd}}<first
            until [ -e /tmp/go ]; do sleep 0.1; done
            for n in $(seq {FILES}); do exec {{fd}}<$n; read -u $fd; done
            until [ -e /tmp/done ]; do sleep 0.1; done""")
        wait_until(lambda: any("state=UP" in text for text in server.find("nfsd_cb_new_state")),
                   "the callback path")
        protocol = "tcp" if case.version == "4.0" else "rdma"
        setups = server.find("nfsd_cb_setup")
        check(setups and all(f"proto={protocol} " in text for text in setups),
              f"callbacks do not go over {protocol}: {setups}")
        case.client.run("touch /tmp/go")
        inodes = case.server.run(f"cd {case.on_server}; stat -c %i $(seq {FILES})").split()

        def all_delegated():
            leases = case.server.run("grep DELEG /proc/locks || true")
            return all(f":{inode} " in leases for inode in inodes)

        wait_until(all_delegated, f"{FILES} delegations")
        # Each open for writing waits until the client has returned the delegation.
        case.server.run(f"""
            cd {case.on_server}
            for n in $(seq {FILES}); do echo new $n >$n & done; wait""")
        wait_until(lambda: len(server.find("nfsd_cb_recall_done")) >= FILES, "the answers")
        answers = server.find("nfsd_cb_recall_done")
        check(all(text.endswith("status=0") for text in answers), f"recalls failed: {answers}")
        recalls = client.find("nfs4_cb_recall")
        check(len(recalls) == FILES, f"the client saw {len(recalls)} recalls, not {FILES}")

        case.client.run("touch /tmp/done")
        holder.wait()
        seen = case.client.run(f"cd {case.on_client}; cat $(seq {FILES})").splitlines()
        check(seen == [f"new {n}" for n in range(1, FILES + 1)], f"the client reads {seen}")
