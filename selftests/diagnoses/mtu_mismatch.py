# SPDX-License-Identifier: GPL-2.0-only
"""With a smaller MTU at the server small RPCs work and a READ hangs. The log and doctor say so."""

from rig.errors import check
from rig.record import Log, doctor_finds

VERSIONS = ("3",)
PAIRINGS = ("ours/ours",)


def run(case):
    case.reload()
    wanted = case.random_file(case.server, f"{case.on_server}/file", 100_000)
    case.server.run("ip link set eth0 mtu 1500")
    log = Log(case.server)
    with case.mounted(may_reconnect=True):
        reader = case.client.start(f"sha256sum {case.on_client}/file")
        case.note(log.wait_for("retries exhausted", "an MTU mismatch", "rdma_write"))
        case.note(doctor_finds(case.client, "", "mtu", "eth0 has MTU 9000", "the same MTU"))
        case.server.run("ip link set eth0 mtu 9000")
        check(reader.wait().split()[0] == wanted, "the READ brought wrong data")
