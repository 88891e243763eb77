#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Offers many direct WRITEs at once, from little memory.

usage: flood.py BLOCK-FILE COUNT WRITERS FILE...
Each FILE gets that many writers, and each of them writes the block COUNT times in one system call.
The server may end the flood by refusing the rest with EPERM.
"""

import contextlib
import mmap
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

data = Path(sys.argv[1]).read_bytes()
block = mmap.mmap(-1, len(data))
block.write(data)
count, writers = map(int, sys.argv[2:4])
files = [os.open(path, os.O_WRONLY | os.O_DIRECT) for path in sys.argv[4:]] * writers


def write(file: int) -> None:
    with contextlib.suppress(PermissionError):
        os.pwritev(file, [block] * count, 0)


with ThreadPoolExecutor(len(files)) as pool:
    list(pool.map(write, files))
