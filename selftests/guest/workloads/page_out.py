#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""page_out.py MIB COMMAND: swaps memory out, runs the command, and checks what comes back in."""

import hashlib
import mmap
import os
import re
import subprocess
import sys
import time
from pathlib import Path

MADV_PAGEOUT = 21


def kib(path: str, name: str) -> int:
    return int(re.findall(rf"^{name}:\s+(\d+)", Path(path).read_text(), re.MULTILINE)[0])


size = int(sys.argv[1]) << 20
memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
memory.madvise(mmap.MADV_NOHUGEPAGE) if Path("/sys/kernel/mm/transparent_hugepage").exists() else 0
memory.write(os.urandom(size))
# The first round writes the pages and leaves them in the swap cache. The second maps them again,
# finds them clean, and frees them.
for _ in range(2):
    wanted = hashlib.sha256(memory).digest()
    memory.madvise(MADV_PAGEOUT)
    while kib("/proc/meminfo", "Writeback"):
        time.sleep(0.1)
if kib("/proc/self/status", "VmSwap") - kib("/proc/meminfo", "SwapCached") < size // 2048:
    sys.exit("less than half of the memory is only in swap")
subprocess.run(sys.argv[2], shell=True, check=True)
sys.exit(0 if hashlib.sha256(memory).digest() == wanted else "the memory came back wrongly")
