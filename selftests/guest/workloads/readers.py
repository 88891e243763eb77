#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""readers.py FILE THREADS SIZE PAUSE STOP-FILE: verified direct reads, until STOP-FILE exists.

FILE must equal FILE's name in /tmp. Each thread reads up to SIZE bytes, rests for PAUSE seconds,
and goes on. Prints the start and the end of each read that took over 0.1 s.
"""

import os
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor


def read(fd: int, wanted: bytes, size: int, pause: float, stop_file: str) -> None:
    while not os.path.exists(stop_file):
        length = random.randint(1, size) if pause else size
        offset = random.randrange(len(wanted) - length)
        start = time.time()
        data = os.pread(fd, length, offset)
        if time.time() - start > 0.1:
            os.write(1, f"{start} {time.time()}\n".encode())
        if data != wanted[offset:offset + length]:
            raise OSError(f"{length} bytes at {offset} are wrong")
        time.sleep(pause)


def main(path: str, threads: str, size: str, pause: str, stop_file: str) -> None:
    with open(f"/tmp/{os.path.basename(path)}", "rb") as file:
        wanted = file.read()
    fd = os.open(path, os.O_RDONLY | os.O_DIRECT)
    with ThreadPoolExecutor(int(threads)) as pool:
        for thread in [pool.submit(read, fd, wanted, int(size), float(pause), stop_file)
                       for _ in range(int(threads))]:
            thread.result()


if __name__ == "__main__":
    main(*sys.argv[1:])
