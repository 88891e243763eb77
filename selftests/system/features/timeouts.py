# SPDX-License-Identifier: GPL-2.0-only
"""Without a Reply a hard mount reconnects and resends, and a soft one fails and then recovers."""

from lib.errors import check, wait_until
from system.support.faults import connects, timed

# NFSv4 times out only a connection that is down.
VERSIONS = ("3",)


def run(case):
    wanted = case.random_file(case.server, f"{case.on_server}/file", 300_001)
    read = f"dd if={case.on_client}/file bs=1M iflag=direct status=none"

    with case.mounted("hard,timeo=30,actimeo=600", may_reconnect=True):
        case.client.run(f"stat {case.on_client}/file")
        with case.server_stalled():
            reader = case.client.start(f"{read} | sha256sum")
            wait_until(lambda: connects(case) > 1, "the timeout to cause a reconnect")
        check(reader.wait().split()[0] == wanted, "the resent READ brought wrong data")

    with case.mounted("soft,timeo=30,retrans=1,actimeo=600", may_reconnect=True):
        fails = f"{{ ! {read} >/dev/null; }} 2>&1 | grep 'Input/output error'"
        case.client.run(f"stat {case.on_client}/file")
        with case.server_stalled():
            case.note(f"a stalled server: EIO after {timed(case.client, fails, 60):.1f} s")
        case.pair.stop_nfsd()
        case.note(f"a stopped server: EIO after {timed(case.client, fails, 60):.1f} s")
        case.pair.start_nfsd()
        check(case.client.run(f"{read} | sha256sum").split()[0] == wanted, "no recovery")
