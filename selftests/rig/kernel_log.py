# SPDX-License-Identifier: GPL-2.0-only
"""What the kernels of the hosts have to say about a test."""

import contextlib
import re
from collections.abc import Iterator

from .errors import Skip, check
from .host import Host

# WARN, BUG, KASAN, UBSAN, lockdep, hung tasks and RCU stalls.
_WARNING = re.compile(r"WARNING:|BUG:|UBSAN:|INFO: (task|rcu)|Oops|Call Trace:|cut here")


def check_no_warning(host: Host) -> None:
    """Looks at a guest's whole log: it is never used again once it has warned."""
    warnings = [line for line in host.kernel_log() if _WARNING.search(line)]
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
