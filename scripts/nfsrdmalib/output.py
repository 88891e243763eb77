# SPDX-License-Identifier: GPL-2.0-only
"""Text for people, JSON for programs, and the exit status."""

import enum
import json
from collections.abc import Sequence


class Exit(enum.IntEnum):
    WELL = 0
    TROUBLE = 1
    MISUSE = 2
    UNAVAILABLE = 3


def printable(text: str) -> str:
    """Without anything that a terminal would act on."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1]
                   for character in text)


def print_json(value: object) -> None:
    print(json.dumps(value))


def table_lines(heading: Sequence[str], rows: Sequence[Sequence[object]]) -> list[str]:
    cells = [[printable(str(cell)) for cell in row] for row in (heading, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def print_table(heading: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print("\n".join(table_lines(heading, rows)))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def duration(milliseconds: int) -> str:
    seconds = milliseconds / 1000
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{seconds:.1f} s" if seconds >= 1 else f"{milliseconds} ms"


def size(count: float) -> str:
    for unit, length in (("TiB", 1 << 40), ("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if count >= length:
            return f"{count / length:.1f} {unit}"
    return f"{count:.0f} B"
