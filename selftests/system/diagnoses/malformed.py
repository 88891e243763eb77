# SPDX-License-Identifier: GPL-2.0-only
"""A message with a wrong version is named at the end that gets it."""

from lib.errors import check
from lib.record import Events, Log, connections
from system.support.knobs import KNOBS

VERSIONS = ("3",)
PAIRINGS = ("ours/ours",)
NEEDS_KNOBS = True


def run(case):
    case.reload()
    client, server = case.pair.on_both(Log)
    events = Events(case.server)
    case.pair.mount(case.version, "timeo=20")

    # The server answers with ERR_VERS in the Call's version, which our client cannot read.
    case.client.run(f"echo 1 >{KNOBS}/corrupt_version; stat -f {case.on_client}")
    xid = events.wait_for("rpc_failed", cause="malformed_message")["xid"]
    case.note(server.wait_for(f"client {case.client.address}:", "a malformed message", xid))
    client.wait_for(f"server {case.server.address}:20049", "a malformed message", xid)
    client.wait_for("connection lost", "timeo")
    check(connections(case.client, "client")[0]["failed_rpcs"] == "1", "it was not counted")
    case.pair.unmount()
