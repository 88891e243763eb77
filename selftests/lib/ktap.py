# SPDX-License-Identifier: GPL-2.0-only
"""Runs tests and reports them in KTAP, the format of kselftest and KUnit."""

import contextlib
import io
import sys
import textwrap
import time
import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .errors import Failure, Skip

Tally = Counter[str]


class Test(NamedTuple):
    name: str
    # A test that prints subtests returns their tally, which then counts in its place.
    run: Callable[[], Tally | None]


def diagnostic(text: str) -> None:
    for line in text.splitlines():
        print(f"# {line}", flush=True)


def _run_one(test: Test) -> tuple[Tally, str]:
    try:
        return test.run() or Tally(passed=1), ""
    except Skip as skip:
        return Tally(skipped=1), f" # SKIP {skip}"
    except Failure as failure:
        diagnostic(str(failure))
    except Exception:
        diagnostic(traceback.format_exc())
    return Tally(failed=1), ""


def run(tests: Sequence[Test]) -> Tally:
    print(f"KTAP version 1\n1..{len(tests)}", flush=True)
    total = Tally()
    failures = []
    for number, test in enumerate(tests, 1):
        start = time.monotonic()
        tally, directive = _run_one(test)
        total += tally
        if tally["failed"]:
            failures.append(test.name)
        diagnostic(f"{time.monotonic() - start:.1f} s")
        print(f"{'not ok' if tally['failed'] else 'ok'} {number} {test.name}{directive}",
              flush=True)
    for name in failures:
        diagnostic(f"failed: {name}")
    return total


class _Indented(io.StringIO):
    def __init__(self) -> None:
        super().__init__()
        self._outer = sys.stdout

    def flush(self) -> None:
        print(textwrap.indent(self.getvalue(), "    "), end="", file=self._outer, flush=True)
        self.seek(0)
        self.truncate()


def run_nested(tests: Sequence[Test]) -> Tally:
    """As subtests of the test that is running."""
    with contextlib.redirect_stdout(_Indented()):
        return run(tests)


def summary(tally: Tally) -> str:
    skipped = f", {tally['skipped']} skipped" if tally["skipped"] else ""
    return f"{tally['passed']} passed, {tally['failed']} failed{skipped}"
