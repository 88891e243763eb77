# SPDX-License-Identifier: GPL-2.0-only
"""The tracepoints follow a WRITE, a READ and a callback from end to end, by their XIDs."""

from lib.errors import check, wait_until
from lib.trace import field, tracing

VERSIONS = ("4.1",)
PAIRINGS = ("ours/ours",)
SIZE = 100_000
# For the client and for the server. The first step moves the data.
WRITE = ("chunk_read post_send reply mr_reminv complete",
         "decode_rqst post_read wc_read dispatch post_send")
READ = ("chunk_write post_send reply mr_reminv complete",
        "decode_rqst dispatch post_write post_send")
CALLBACK = ("cb_call cb_reply", "cb_call cb_reply")


def check_path(traces, path):
    client, server = (trace.events() for trace in traces)
    first = f"xprtrdma_{path[0].split()[0]}"
    starts = [text for name, text in client if name == first]
    check(starts and (path is CALLBACK or field(starts[0], "bytes") == str(SIZE)),
          f"{first} is {starts}")
    xid = field(starts[0], "xid")
    for events, prefix, steps in zip((client, server), ("xprtrdma_", "svcrdma_"), path):
        seen = [name for name, text in events if field(text, "xid") == xid]
        check(seen == [prefix + step for step in steps.split()], f"{xid} went through {seen}")


def run(case):
    with (case.mounted(), tracing(case.client, "rpcrdma") as client,
          tracing(case.server, "rpcrdma") as server):
        case.client.run(f"""
            cd {case.on_client}
            dd if=/dev/zero of=file bs={SIZE} count=1 oflag=direct status=none
            dd if=file of=/dev/null bs={SIZE} count=1 iflag=direct status=none""")

        def recalled():
            case.client.run(f"cat {case.on_client}/file >/dev/null")
            case.server.run(f"echo >>{case.on_server}/file")
            return server.find("svcrdma_cb_reply")

        wait_until(recalled, "a delegation to be recalled")
        for path in (WRITE, READ, CALLBACK):
            check_path((client, server), path)
