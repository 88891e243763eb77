# SPDX-License-Identifier: GPL-2.0-only
"""Chunks that start at every offset of their first page. The simulator repeats this on mlx5."""

from lib.errors import check
from system.support.extents import PAGE, transfer

# Too large to go inline.
SIZE = 2 * PAGE + 809


def run(case):
    skews = [*range(0, PAGE, 131 if case.short else 1), PAGE - 1]
    extents = [(number * 3 * PAGE, SIZE, skew) for number, skew in enumerate(skews)]
    with case.mounted():
        transfer(case, [("skewed", True, extents)])
        transport = case.stats().transport
        for field in ("read_segments", "write_segments"):
            check(transport[field] >= len(skews), f"only {transport[field]} {field}")
