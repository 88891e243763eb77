# SPDX-License-Identifier: GPL-2.0-only
"""Processes are killed in the middle of their RPCs; they end at once and the mount carries on."""

from lib.errors import check
from lib.host import TOOLS
from lib.trace import tracing
from system.support.case import SCRATCH

EXPECTS_DEAD_KEYS = True


def run(case):
    source = case.random_file(case.server, f"{case.on_server}/source", 1 << 20)
    case.server.run(f"cd {case.on_server}; mkdir listing; seq -f listing/%0200g 300 | xargs touch")

    # A Reply to a cancelled RPC meets a dead key, which ends the connection.
    with (case.mounted("actimeo=600", may_reconnect=True),
          tracing(case.client, "sunrpc/rpc_task_signalled") as trace):
        victims = case.client.start(f"{TOOLS}/victims.py {case.on_client} {SCRATCH}")
        case.wait_for_pause(victims, "ready")
        with case.server_stalled():
            case.signal("ready")
            case.wait_for_pause(victims, "killed")
            cancelled = trace.find("rpc_task_signalled")
        case.signal("killed")
        victims.wait()
        check(cancelled, "no RPC was cancelled while the server was stalled")

        case.check_round_trip("afterwards")
        check(case.checksum(case.client, f"{case.on_client}/source") == source,
              "the client reads the victims' file wrongly")
        check(case.client.number(f"ls {case.on_client}/listing | wc -l") == 300,
              "the client lists the victims' directory wrongly")
        case.note(f"{case.stats().transport['connect_count'] - 1} reconnects")
