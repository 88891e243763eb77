# SPDX-License-Identifier: GPL-2.0-only
"""What the kernels of the hosts have to say about a test."""

import contextlib
import re
from collections.abc import Iterator

from .errors import Skip, check
from .host import Host
from .ktap import diagnostic

# WARN, BUG, KASAN, UBSAN, lockdep, hung tasks and RCU stalls.
_WARNING = re.compile(r"WARNING:|BUG:|UBSAN:|INFO: (task|rcu)|Oops|Call Trace:|cut here")
# Soft-RoCE raises this by itself when packets are lost, under stock too.
_RXE_UNDER_LOSS = re.compile(
    r"cut here.*\n.*WARNING: .*/rxe_comp\.c:\d+ rxe_completer\+.*\n(.*\n)*?.*end trace")


def check_no_warning(host: Host) -> None:
    """Looks at a guest's whole log: it is never used again once it has warned."""
    log, excused = _RXE_UNDER_LOSS.subn("", "\n".join(host.kernel_log()))
    if excused:
        diagnostic(f"excused: soft-RoCE's own warning in rxe_completer() on {host.name}")
    warnings = [line for line in log.splitlines() if _WARNING.search(line)]
    check(not warnings, "\n".join([f"the kernel of {host.name} warned:", *warnings[:10]]))


@contextlib.contextmanager
def post_mortem_on_failure(*hosts: Host) -> Iterator[None]:
    try:
        yield
    except Skip:
        raise
    except Exception as failure:
        for host in hosts:
            failure.add_note(f"---- kernel log of {host.name} ----\n{host.post_mortem()}")
        raise
