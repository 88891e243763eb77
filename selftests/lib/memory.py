# SPDX-License-Identifier: GPL-2.0-only
"""How much memory a guest's kernel holds, in KiB, once its caches are dropped."""

from .host import Host


def in_objects(host: Host) -> int:
    """Slabs and vmalloc. This is steady, but misses whole pages."""
    return host.number("""
        echo 3 >/proc/sys/vm/drop_caches
        awk '/^(SUnreclaim|VmallocUsed):/ { used += $2 } END { print used }' /proc/meminfo""")


def in_all(host: Host) -> int:
    """All that is neither free, nor a file's, nor a program's. Each CPU hides some free pages."""
    return host.number("""
        echo 3 >/proc/sys/vm/drop_caches
        awk '/^MemTotal:/ { used += $2 } $1 == "count:" { used -= 4 * $2 }
             /^(MemFree|Buffers|Cached|AnonPages|SReclaimable):/ { used -= $2 }
             END { print used }' /proc/zoneinfo /proc/meminfo""")


def available(host: Host) -> int:
    """What programs could have. This drops nothing, so it is quick enough to watch a load."""
    return host.number("""
        awk '/^MemAvailable:/ { free += $2 } $1 == "count:" { free += 4 * $2 }
             END { print free }' /proc/zoneinfo /proc/meminfo""")
