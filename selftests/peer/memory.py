# SPDX-License-Identifier: GPL-2.0-only
"""How much memory a kernel holds, in ways that KASAN's padding and quarantine hardly disturb."""

import re
from dataclasses import dataclass

from rig.host import Host

# What an idle guest with an ssh session and an ordinary mount adds to pages, at most.
NOISE = 2 << 20
_ACCOUNTED = ("MemFree", "Buffers", "Cached", "AnonPages", "Slab", "KernelStack", "PageTables")


@dataclass(frozen=True)
class Usage:
    # Bytes in pages that drivers have taken.
    pages: int
    # Allocations of 8 KiB, the default size of a Send or Receive buffer.
    buffers: int

    def __sub__(self, other: "Usage") -> "Usage":
        return Usage(self.pages - other.pages, self.buffers - other.buffers)


def usage(host: Host) -> Usage:
    text = host.run("grep -hE 'kB$|count:|kmalloc-8k' /proc/{meminfo,zoneinfo,slabinfo}")
    kib = {name: int(value) for name, value in re.findall(r"(\w+): +(\d+) kB", text)}
    free_on_cpus = sum(map(int, re.findall(r"count: +(\d+)", text)))
    return Usage((kib["MemTotal"] - sum(kib[name] for name in _ACCOUNTED) - 4 * free_on_cpus) << 10,
                 int(re.findall(r"^kmalloc-8k +(\d+)", text, re.MULTILINE)[0]))
