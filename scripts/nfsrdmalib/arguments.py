# SPDX-License-Identifier: GPL-2.0-only
"""Types of arguments that several commands take."""

import argparse
from collections.abc import Callable


class Misuse(Exception):
    """A mistake on the command line that argparse cannot see."""


def bounded(kind: Callable[[str], float], low: float, high: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            if low <= kind(text) <= high:
                return kind(text)
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(
            f"'{text}' is not a {'whole ' if kind is int else ''}number "
            f"from {low:.15g} to {high:.15g}")

    return parse
