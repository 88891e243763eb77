# SPDX-License-Identifier: GPL-2.0-only
"""The parameters that selftests/guest/knobs adds to the module of a scenario with NEEDS_KNOBS."""

import contextlib
from collections.abc import Iterator

from lib.errors import wait_until
from lib.host import Host
from lib.record import connections

from .faults import setting

KNOBS = "/sys/module/rpcrdma/parameters"


def _wait_for_no_connection(host: Host) -> None:
    """sunrpc destroys a client's transport some time after umount has returned."""
    wait_until(lambda: not (connections(host, "client") or connections(host, "server")),
               f"the {host.name}'s last connection to go")


@contextlib.contextmanager
def device_limits(host: Host, **knobs: int) -> Iterator[None]:
    """Around the mounts. The module reads a device's limits for its first connection and keeps
    them until its last has gone, so no connection may span either end of the block."""
    _wait_for_no_connection(host)
    with contextlib.ExitStack() as settings:
        for name, value in knobs.items():
            settings.enter_context(setting(host, f"{KNOBS}/{name}", value))
        yield
    _wait_for_no_connection(host)
