# SPDX-License-Identifier: GPL-2.0-only
"""Moves chosen extents of files through a mount, and compares them with the server's own."""

import json
from collections.abc import Iterable, Sequence
from itertools import cycle

from lib.host import TOOLS, Host

from .case import Case

PAGE = 4096
MIB = 1 << 20
# Their lengths are coprime, so a run of sizes meets every combination.
FILE_SKEWS = (0, 1, 2, 2047, PAGE - 1)
BUFFER_SKEWS = (0, 1, 2, 3, 512, PAGE - 3, PAGE - 1)

# The offset in the file, the size, and the offset of the buffer in its page.
Extents = Sequence[tuple[int, int, int]]
# The name, and whether to use direct I/O.
File = tuple[str, bool, Extents]


def around(*sizes: int) -> list[int]:
    return [size + step for size in sizes for step in range(-4, 5)]


def lay_out(sizes: Iterable[int]) -> Extents:
    """Gives each size its own pages of one file."""
    extents, page = [], 0
    for size, file_skew, buffer_skew in zip(sizes, cycle(FILE_SKEWS), cycle(BUFFER_SKEWS)):
        extents.append((page * PAGE + file_skew, size, buffer_skew))
        page += (file_skew + size) // PAGE + 1
    return extents


def before_the_end(extents: Extents) -> Extents:
    """Adds a last page, since a read that reaches the end of its file asks for more."""
    offset, size, _ = extents[-1]
    return [*extents, (offset + size, PAGE, 0)]


def _perform(host: Host, directory: str, steps: list[tuple[str, str, bool, Extents]]) -> None:
    host.run(f"cd {directory}; {TOOLS}/extents.py", 900, json.dumps(steps).encode())


def _provide(case: Case, files: Sequence[File]) -> None:
    _perform(case.server, case.on_server,
             [("write", f"{name}.in", False, extents) for name, _, extents in files])


def read(case: Case, files: Sequence[File]) -> None:
    """Reads each extent. The mount must be in place, and the names new."""
    _provide(case, files)
    _perform(case.client, case.on_client,
             [("read", f"{name}.in", direct, extents) for name, direct, extents in files])


def transfer(case: Case, files: Sequence[File]) -> None:
    """As read(), and writes each extent too."""
    _provide(case, files)
    _perform(case.client, case.on_client,
             [(action, f"{name}.{suffix}", direct, extents) for name, direct, extents in files
              for action, suffix in (("read", "in"), ("write", "out"))])
    _perform(case.server, case.on_server,
             [("audit", f"{name}.out", False, extents) for name, _, extents in files])
