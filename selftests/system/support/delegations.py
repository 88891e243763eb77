# SPDX-License-Identifier: GPL-2.0-only
"""A client that holds delegations on NFSv4.1 or later, and does nothing else."""

import contextlib
from collections.abc import Callable, Iterator

from lib.errors import check
from lib.trace import tracing

from .case import Case, pause
from .faults import timed

FILES = 4
# Well below the lease, after which nfsd revokes what it could not recall.
RECALL_LIMIT = 8


@contextlib.contextmanager
def delegated(case: Case, name: str) -> Iterator[Callable[[], float]]:
    """Within a mount. It yields a function that has the server recall them, and times that."""
    paths = f"{name}{{1..{FILES}}}"
    case.server.run(f"cd {case.on_server}; for file in {paths}; do echo >$file; done")
    holder = case.client.start(f"""
        cd {case.on_client}
        for file in {paths}; do exec {{fd}}<$file; read -u $fd; done
        {pause(name)}""")
    case.wait_for_pause(holder, name)
    held = case.server.run("cat /proc/locks").count("DELEG")
    check(held, "nothing is delegated")

    def recall() -> float:
        with tracing(case.client, "nfs4/nfs4_cb_recall") as trace:
            seconds = timed(case.server, f"""
                cd {case.on_server}
                for file in {paths}; do timeout {RECALL_LIMIT} tee $file <<<new & done; wait""")
            recalls = len(trace.find("nfs4_cb_recall"))
        check(recalls >= held and seconds < RECALL_LIMIT,
              f"{recalls} of {held} recalls have reached the client, in {seconds:.1f} s")
        return seconds

    yield recall
    case.signal(name)
    holder.wait()
