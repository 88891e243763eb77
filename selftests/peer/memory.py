# SPDX-License-Identifier: GPL-2.0-only
"""How much memory a kernel holds, in ways that KASAN's padding and quarantine hardly disturb."""

import re
from dataclasses import dataclass

from lib.host import Host

# What an idle guest with an ssh session and an ordinary mount adds to pages, at most.
NOISE = 2 << 20
_ACCOUNTED = ("MemFree", "Buffers", "Cached", "AnonPages", "Slab", "KernelStack", "PageTables")


@dataclass(frozen=True)
class Usage:
    # Bytes in pages that drivers have taken.
    pages: int
    # Allocations of the size of a Send or Receive buffer, "2k" or "4k".
    buffers: int

    def __sub__(self, other: "Usage") -> "Usage":
        return Usage(self.pages - other.pages, self.buffers - other.buffers)


def usage(host: Host, buffer_size: str) -> Usage:
    # Shrinking empties that cache's quarantine.
    text = host.run(f"""
        echo 1 >/sys/kernel/slab/kmalloc-{buffer_size}/shrink
        grep -hE 'kB$|count:' /proc/meminfo /proc/zoneinfo
        read -r objects _ </sys/kernel/slab/kmalloc-{buffer_size}/objects; echo $objects""")
    kib = {name: int(value) for name, value in re.findall(r"(\w+): +(\d+) kB", text)}
    free_on_cpus = sum(map(int, re.findall(r"count: +(\d+)", text)))
    return Usage((kib["MemTotal"] - sum(kib[name] for name in _ACCOUNTED) - 4 * free_on_cpus) << 10,
                 int(text.split()[-1]))
