# SPDX-License-Identifier: GPL-2.0-only
"""A standard output whose failure nothing can mistake for another, or overlook."""

import io
import os
import sys
from typing import Any

_STDOUT = 1


class Unwritable(Exception):
    """No OSError, since argparse and the checks catch those."""


class _Output(io.FileIO):
    _failed = False

    def write(self, data: Any) -> int:
        # Python flushes once more as it exits.
        if self._failed:
            return len(data)
        try:
            return os.write(self.fileno(), data)
        except OSError as error:
            self._failed = True
            raise Unwritable(error.strerror) from error


def guard_stdout() -> None:
    if not sys.stdout:
        raise Unwritable("it is closed")
    sys.stdout = io.TextIOWrapper(io.BufferedWriter(_Output(_STDOUT, "w", closefd=False)),
                                  encoding="utf-8", errors="backslashreplace", line_buffering=True)


def complain(text: str) -> None:
    """The exit status still tells, if the standard error is on the full disk too."""
    if sys.stderr:
        try:
            print(text, file=sys.stderr, flush=True)
        except OSError:
            sys.stderr = io.StringIO()
