#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""measure.py FILE read|write|getattr SIZE DEPTH COUNT: prints the rate and the p99 latency.

Transfers can take several files in turn, as FILE:FILE.
"""

import json
import os
import subprocess
import sys
import time


def getattrs(path: str, count: int) -> tuple[float, float]:
    """The mount must not cache attributes."""
    fd = os.open(path, os.O_RDONLY)
    times = [time.monotonic()]
    for _ in range(count):
        os.fstat(fd)
        times.append(time.monotonic())
    latencies = sorted(end - start for start, end in zip(times, times[1:]))
    return count / (times[-1] - times[0]), latencies[count * 99 // 100]


def transfers(path: str, action: str, size: int, depth: int, count: int) -> tuple[float, float]:
    report = subprocess.run(
        ["fio", "--name=work", f"--filename={path}", f"--rw={action}", f"--bs={size}",
         f"--iodepth={depth}", f"--io_size={size * count}", "--direct=1", "--ioengine=libaio",
         "--fallocate=none", "--invalidate=0", "--clocksource=clock_gettime", "--disk_util=0",
         "--file_service_type=roundrobin", "--output-format=json"],
        stdout=subprocess.PIPE, text=True, check=True).stdout
    result = json.loads(report[report.index("{"):])["jobs"][0][action]
    if result["total_ios"] != count:
        sys.exit(f"fio did {result['total_ios']} operations, not {count}")
    return result["iops"], result["clat_ns"]["percentile"]["99.000000"] / 1e9


if __name__ == "__main__":
    size, depth, count = map(int, sys.argv[3:])
    print(json.dumps(getattrs(sys.argv[1], count) if sys.argv[2] == "getattr"
                     else transfers(sys.argv[1], sys.argv[2], size, depth, count)))
