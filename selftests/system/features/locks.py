# SPDX-License-Identifier: GPL-2.0-only
"""A lock on the server keeps the client out and then lets it in, and the other way round."""

from lib.errors import check, wait_until
from system.support.case import SCRATCH, pause

LOCK = ("python3 -c \"import fcntl, os; "
        "file = open('file', 'r+'); fcntl.lockf(file, {}); os.system('{}')\"")
WAIT, TRY = "fcntl.LOCK_EX", "fcntl.LOCK_EX | fcntl.LOCK_NB"


def is_locked(host, directory):
    answer = host.run(f"cd {directory}; {LOCK.format(TRY, 'true')} 2>&1 || true")
    check(not answer or "BlockingIOError" in answer, f"locking on {host.name}: {answer}")
    return bool(answer)


def run(case):
    case.server.run(f"touch {case.on_server}/file")
    if case.version == "3":
        case.pair.on_both(
            lambda host: host.run("pidof rpcbind || rpcbind; pidof rpc.statd || rpc.statd"))
    with case.mounted("lock" if case.version == "3" else ""):
        # Nothing awaits reclaim after a restart by an earlier scenario.
        case.pair.end_grace()
        hold = "touch held; until [ -e release ]; do sleep 0.1; done"
        holder = case.server.start(f"cd {case.on_server}; {LOCK.format(WAIT, hold)}")
        wait_until(lambda: "held" in case.server.run(f"ls {case.on_server}"), "the server's lock")
        check(is_locked(case.client, case.on_client), "the client got a lock that the server holds")

        waiter = case.client.start(f"cd {case.on_client}; {LOCK.format(WAIT, pause('granted'))}")
        wait_until(lambda: "->" in case.server.run("cat /proc/locks") or case.version == "4.0",
                   "the client to wait for the lock")
        check(not case.client.run(f"ls {SCRATCH}"), "the client did not wait")
        case.server.run(f"touch {case.on_server}/release")
        holder.wait()
        case.wait_for_pause(waiter, "granted")
        check(is_locked(case.server, case.on_server), "the server got a lock that the client holds")
        case.signal("granted")
        waiter.wait()
        wait_until(lambda: not is_locked(case.server, case.on_server), "the client's lock to go")
