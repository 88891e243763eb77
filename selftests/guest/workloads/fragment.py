#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""fragment.py KEPT CACHED: fills free memory, by turns with a page of the file KEPT, which must be
on a tmpfs, and with two pages of the cache of the sparse file CACHED."""

import mmap
import os
import re
import sys
from pathlib import Path

PAGE = mmap.PAGESIZE
RUN = 2 * PAGE

free = int(re.findall(r"MemFree: +(\d+)", Path("/proc/meminfo").read_text())[0]) << 10
# Each CPU hides some free pages.
free += PAGE * sum(map(int, re.findall(r"count: +(\d+)", Path("/proc/zoneinfo").read_text())))
turns = free // (PAGE + RUN)
kept, cached = (os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600) for path in sys.argv[1:])
os.ftruncate(cached, turns * RUN)
for turn in range(turns):
    os.posix_fallocate(kept, turn * PAGE, PAGE)
    os.posix_fadvise(cached, turn * RUN, RUN, os.POSIX_FADV_WILLNEED)
