# SPDX-License-Identifier: GPL-2.0-only
"""The module's histograms of latency."""

import itertools
from typing import NamedTuple, Optional

from .record import Fields

OF_ROLE = {"server": ("transport", "nfsd"), "client": ("rpc",)}
FIRST_BOUND_US = 16


class Histogram(NamedTuple):
    sum_us: int
    # Each bucket ends at twice the time of the one before, and the last has no end.
    counts: list[int]

    @classmethod
    def of(cls, peer: Fields, name: str) -> "Histogram":
        return cls(peer[f"{name}_us"], list(map(int, peer[f"{name}_counts"].split(","))))

    @property
    def total(self) -> int:
        return sum(self.counts)

    def since(self, earlier: "Histogram") -> "Histogram":
        """One that has started again has counted from zero."""
        growth = [now - then for now, then in zip(self.counts, earlier.counts)]
        return self if min(growth) < 0 else Histogram(self.sum_us - earlier.sum_us, growth)

    def mean_us(self) -> Optional[int]:
        return round(self.sum_us / self.total) if self.total else None

    def cumulative(self) -> list[tuple[int, int]]:
        """Each bound in microseconds, with the number of times below it."""
        return [(FIRST_BOUND_US << bucket, below)
                for bucket, below in enumerate(itertools.accumulate(self.counts[:-1]))]
