# SPDX-License-Identifier: GPL-2.0-only
"""Memory as after a long uptime: no large block is free, or to be had by dropping page cache."""

import contextlib
from collections.abc import Iterator

from lib.errors import check
from lib.host import TOOLS, Host
from lib.ktap import diagnostic

from .faults import setting

VM = "/proc/sys/vm"
KEPT, CACHED = "/run/fragments", "/var/tmp/fragments"
# Blocks of this order and above are large: 16 KiB.
LARGE_ORDER = 2
# Of all memory. Reclaiming programs and slabs always leaves a few.
LARGE_SHARE_ALLOWED = 0.01


def free_in_large_blocks(host: Host) -> int:
    """In KiB. The zone DMA does not count, since the kernel keeps it for old devices."""
    zones = (line.split()[3:] for line in host.run("cat /proc/buddyinfo").splitlines())
    return sum(int(count) * 4 << order for name, *counts in zones if name != "DMA"
               for order, count in enumerate(counts) if order >= LARGE_ORDER)


@contextlib.contextmanager
def fragmented(host: Host) -> Iterator[None]:
    """Every third page is in use, and the rest are page cache. Only compaction makes a large
    block then, and the kernel does none of its own accord."""
    with setting(host, f"{VM}/compaction_proactiveness", 0):
        host.run(f"""
            mkdir -p {KEPT}; mount -t tmpfs -o size=100% fragments {KEPT}
            sync; echo 3 >{VM}/drop_caches""")
        # The second round takes the memory that the program itself had in the first.
        for number in (1, 2):
            # The kernel's reserve of free pages would stay in large blocks.
            with setting(host, f"{VM}/min_free_kbytes", 1024):
                host.run(f"{TOOLS}/fragment.py {KEPT}/{number} {CACHED}{number}", 600)
        large = free_in_large_blocks(host)
        diagnostic(f"the {host.name} has {large} KiB free in blocks of 16 KiB or more")
        total = host.number("awk '/^MemTotal:/ { print $2 }' /proc/meminfo")
        check(large <= LARGE_SHARE_ALLOWED * total,
              f"not fragmented:\n{host.run('cat /proc/buddyinfo')}")
        yield
        host.run(f"umount {KEPT}; rm {CACHED}?")
