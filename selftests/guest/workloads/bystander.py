#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Writes a file directly and reads it back, once a second, until its input ends.

usage: bystander.py FILE. A line of input starts a round at once, and gets a line when it is over.
The last round also goes to FILE.copy, through the page cache.
"""

import os
import select
import sys

# Large enough for a Read chunk and a Write chunk.
SIZE = 10_001


def main(path: str) -> None:
    file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_DIRECT)
    while True:
        asked = os.read(0, 1) if select.select([0], [], [], 1)[0] else None
        data = os.urandom(SIZE)
        os.pwrite(file, data, 0)
        if os.pread(file, SIZE, 0) != data:
            sys.exit("read other bytes than were written")
        if asked == b"":
            break
        if asked:
            print(flush=True)
    with open(f"{path}.copy", "wb") as copy:
        copy.write(data)


if __name__ == "__main__":
    main(*sys.argv[1:])
