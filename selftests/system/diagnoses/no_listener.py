# SPDX-License-Identifier: GPL-2.0-only
"""A wrong port, and a server that stays down: each is said once, and so is the recovery."""

import json
import time

from guest.pair import RDMA_PORT
from lib.errors import check, wait_until
from lib.record import NFSRDMA, Log, connections, doctor_finds, nfsrdma
from system.support.case import SCRATCH
from system.support.faults import writing

VERSIONS = ("3",)
PAIRINGS = ("ours/ours",)


def wrong_port(case):
    log = Log(case.client)
    for _ in range(3):
        error = case.client.run(f"! {case.pair.mount_command('4.2', 'port=20050')} 2>&1")
        check("Connection refused" in error, f"mount says: {error}")
    lines = log.lines()
    check(len(lines) == 1 and f"{case.server.address}:20050 on rxe0" in lines[0]
          and "nothing listening on that port" in lines[0], f"{lines}")
    doctor_finds(case.client, f"{case.server.address} -p 20050", "listener", "refuses",
                 f"Mount with port={RDMA_PORT}")


def server_down(case):
    log, server_log = case.pair.on_both(Log)
    follower = case.client.start(f"echo $$ >{SCRATCH}/pid; exec {NFSRDMA} events -f --json "
                                 f">{SCRATCH}/followed")
    with case.mounted(may_reconnect=True), writing(case):
        case.server.run("rpc.nfsd 0; rpc.nfsd 8")
        wait_until(lambda: int(connections(case.client, "client")[0]["failed_attempts"]) > 8,
                   "the client to try again and again")
        wait_until(lambda: int(connections(case.client, "client")[0]["next_try_ms"]) > 0,
                   "the time to the next try")
        case.note(nfsrdma(case.client, "status", 1))
        case.note(doctor_finds(case.client, "", "reconnect", "has been down", "nothing listening"))
        doctor_finds(case.client, case.server.address, "listener", "refuses", "rdma=y")
        doctor_finds(case.server, "", "nfsd", "has no RDMA listener", "rdma=y")
        time.sleep(0 if case.short else 35)
        case.server.run(f"echo rdma {RDMA_PORT} >/proc/fs/nfsd/portlist")
        log.wait_for("connected again", "failed attempts")
        server_log.wait_for(f"client {case.client.address}:", "nfsd closed the connection")
        server_log.wait_for(f"client {case.client.address}:", "connected again")

    lines = log.lines()
    case.note("\n".join(lines))
    check(len(lines) == 3 and "connection lost" in lines[0] and "nothing listening" in lines[1],
          f"{lines}")
    follower.check_running()
    followed = case.client.run(f"kill $(cat {SCRATCH}/pid); cat {SCRATCH}/followed").splitlines()
    told = [json.loads(line)["text"] for line in followed]
    check(len(set(followed)) == len(followed) and any("again, after" in text for text in told)
          and any(text.startswith("Lost the connection to server") for text in told), f"{told}")


def run(case):
    case.reload()
    wrong_port(case)
    server_down(case)
    case.pair.stop_nfsd()
    case.pair.start_nfsd()
