# SPDX-License-Identifier: GPL-2.0-only
"""nfsd's limits on connections and on NFSv4 clients, in the kernels that have them."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from ..system import Unavailable, read, read_number
from . import nfsd
from .nfsd_files import NFSD
from .usage import Usage, is_near

CLIENTS_PER_GIB = 1024


def _version() -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", read("/proc/sys/kernel/osrelease"))[:3]))


def _counts_only_strangers() -> bool:
    """Linux 6.12.54 took that from 6.14, but kept max_connections.

    A vendor's version says nothing of its backports. Its type information names the new flag.
    """
    for name in ("sunrpc", "vmlinux"):
        with contextlib.suppress(OSError):
            if b"\0XPT_PEER_VALID\0" in Path("/sys/kernel/btf", name).read_bytes():
                return True
    return (6, 12, 54) <= _version() < (6, 13)


def connections(over_rdma: int) -> Iterator[Usage]:
    setting = read_number(NFSD / "max_connections")
    if setting is None or _counts_only_strangers():
        return
    used, limit = over_rdma + nfsd.tcp_connections(), setting or 20 * (nfsd.threads() + 3)
    yield Usage("connections to nfsd", used, limit,
                "Beyond that, nfsd closes the oldest for each new one, and logs 'too many open "
                f"connections'. Run 'echo {2 * max(used, limit)} >{NFSD}/max_connections', now and "
                "at each boot: nfs.conf has no such setting.")


def clients() -> Iterator[Usage]:
    memory = re.search(r"^MemTotal: +(\d+) kB", read("/proc/meminfo"), re.MULTILINE)
    if not memory or _version() >= (6, 13):
        return
    try:
        names = os.listdir(NFSD / "clients")
    except FileNotFoundError:
        return
    except OSError as error:
        raise Unavailable(f"{NFSD}/clients cannot be read; run this as root") from error
    limit = max(int(memory[1]) >> 20, 1) * CLIENTS_PER_GIB
    if is_near(len(names), limit):
        # At the limit, nfsd drops those whose leases have run out.
        names = [name for name in names if not re.search(
            r"^status: (courtesy|expirable)$", read(NFSD / "clients" / name / "info"), re.M)]
    yield Usage("NFSv4 clients", len(names), limit,
                "Beyond that, a new client's mount waits until another client leaves. No setting "
                f"raises it: it is {CLIENTS_PER_GIB} for each whole GiB of RAM. Add RAM, or run "
                "Linux 6.13 or later, which has no such limit.")
