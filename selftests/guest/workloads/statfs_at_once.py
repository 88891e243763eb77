#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""statfs_at_once.py COUNT DIRECTORY...: has that many RPCs under way on each of these mounts."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

directories = sys.argv[2:] * int(sys.argv[1])
everyone = threading.Barrier(len(directories))


def ask(directory: str) -> None:
    everyone.wait()
    os.statvfs(directory)


with ThreadPoolExecutor(len(directories)) as pool:
    list(pool.map(ask, directories))
