#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Writes or checks extents of known bytes, with one system call for each.

The same extents give the same bytes on any host, so what one host writes another can check.
Standard input is a JSON list of steps: [action, path, direct, [[offset, size, skew], ...]],
where skew is the offset of the user buffer in its page.
"""

import json
import mmap
import os
import random
import sys

PAGE = mmap.PAGESIZE
LARGEST = 2 << 20
GUARD = b"\xa5"
# Asked for beyond the end of a file, to cause a short READ.
EXCESS = 5001

POOL = random.Random(0).randbytes(LARGEST + (1 << 16))
MEMORY = memoryview(mmap.mmap(-1, LARGEST + EXCESS + 3 * PAGE))


def contents(offset: int, size: int) -> bytes:
    start = (offset + size * 257) % 65521
    return POOL[start:start + size]


def compare(found: bytes, wanted: bytes, what: str) -> None:
    if len(found) != len(wanted):
        sys.exit(f"{what}: {len(found)} bytes, not {len(wanted)}")
    if found != wanted:
        wrong = [i for i in range(len(found)) if found[i] != wanted[i]]
        first = wrong[0]
        sys.exit(f"{what}: {len(wrong)} wrong bytes from {first} to {wrong[-1]}; found "
                 f"{found[first:first + 8].hex()}, not {wanted[first:first + 8].hex()}")


def write(path: str, direct: bool, extents: list[list[int]]) -> None:
    # O_DSYNC keeps the page cache from merging extents or rounding them up to pages.
    fd = os.open(path, os.O_WRONLY | os.O_CREAT | (os.O_DIRECT if direct else os.O_DSYNC), 0o644)
    for offset, size, skew in extents:
        buffer = MEMORY[skew:skew + size]
        buffer[:] = contents(offset, size)
        if os.pwrite(fd, buffer, offset) != size:
            sys.exit(f"{path}: short write of {size} bytes at {offset}")
    os.close(fd)


def read(path: str, direct: bool, extents: list[list[int]]) -> None:
    """Also checks that no byte lands outside the buffer, as a stray XDR pad would."""
    fd = os.open(path, os.O_RDONLY | (os.O_DIRECT if direct else 0))
    os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_RANDOM)
    file_size = os.fstat(fd).st_size
    for offset, size, skew in extents:
        what = f"{path}: {'direct' if direct else 'buffered'} read of {size} at {offset}+{skew}"
        start = PAGE + skew
        end = start + size + (EXCESS if offset + size == file_size else 0)
        MEMORY[:end + PAGE] = GUARD * (end + PAGE)
        count = os.preadv(fd, [MEMORY[start:end]], offset)
        compare(bytes(MEMORY[start:start + count]), contents(offset, size), what)
        compare(bytes(MEMORY[:start]), GUARD * start, f"{what}, before the buffer")
        compare(bytes(MEMORY[end:end + PAGE]), GUARD * PAGE, f"{what}, after the buffer")
    os.close(fd)


def audit(path: str, direct: bool, extents: list[list[int]]) -> None:
    """Checks that the file holds the extents, zeroes between them, and nothing more."""
    with open(path, "rb") as file:
        for offset, size, skew in extents:
            what = f"{path}: write of {size} at {offset}+{skew}"
            gap = offset - file.tell()
            compare(file.read(gap), bytes(gap), f"{what}, the gap before it")
            compare(file.read(size), contents(offset, size), what)
        compare(file.read(), b"", f"{path}: after the last write")


if __name__ == "__main__":
    for action, *arguments in json.load(sys.stdin):
        {"write": write, "read": read, "audit": audit}[action](*arguments)
