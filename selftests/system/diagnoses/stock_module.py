# SPDX-License-Identifier: GPL-2.0-only
"""With the in-tree client, doctor still works; our server explains that client's EIO."""

from lib.errors import check
from lib.record import Log, doctor_finds, nfsrdma, nfsrdma_json
from system.support.faults import writing

VERSIONS = ("4.2",)
PAIRINGS = ("stock/ours",)


def run(case):
    client = case.client
    with case.mounted(may_reconnect=True):
        check("/mnt is mounted over RDMA" in nfsrdma(client, "status"), "status shows no mount")
        check(nfsrdma_json(client, "status")["module"]["kind"] == "in-tree", "the wrong module")
        check("kernel's own" in nfsrdma(client, "events", 3), "events does not say why it has none")
        check("accepts RDMA connections" in nfsrdma(client, "doctor"), "doctor does not probe")
        with writing(case):
            case.server.run("rpc.nfsd 0")
            doctor_finds(client, "", "reconnect", f"wait for a connection to {case.server.address}")
            case.pair.start_nfsd()

    log = Log(case.server)
    case.server.run(f"cd {case.on_server}; touch file; "
                    "setfattr -n user.large -v $(printf %020001d 0) file")
    case.pair.mount(case.version)
    error = client.run(f"cd {case.on_client}; "
                       "! python3 -c 'import os; os.getxattr(\"file\", \"user.large\")' 2>&1")
    check("Input/output error" in error, error)
    case.note(log.wait_for("a Reply did not fit", "extended attribute"))
    case.pair.unmount()
