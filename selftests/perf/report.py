# SPDX-License-Identifier: GPL-2.0-only
"""The benchmark's output: tables in Markdown, and the targets that they miss."""

import sys
from collections.abc import Iterable, Sequence


def progress(text: str) -> None:
    print(f"# {text}", file=sys.stderr, flush=True)


class Report:
    def __init__(self) -> None:
        self.targets = 0
        self.missed: list[str] = []

    def table(self, title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        lines = [header, *rows]
        widths = [max(map(len, column)) for column in zip(*lines)]
        lines.insert(1, ["-" * width for width in widths])
        print(f"\n{title}\n")
        for line in lines:
            print("|", " | ".join(map(str.ljust, line, widths)), "|", flush=True)

    def target(self, holds: bool, claim: str) -> None:
        self.targets += 1
        if not holds:
            self.missed.append(claim)

    def conclude(self) -> int:
        """Returns the exit status."""
        if self.targets:
            print(f"\n{self.targets - len(self.missed)} of {self.targets} targets hold.")
        for claim in self.missed:
            print(f"MISSED: {claim}")
        return 1 if self.missed else 0
