# SPDX-License-Identifier: GPL-2.0-only
"""Remembers which tests have passed, so that a long run can go on where it stopped."""

import hashlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from lib import cache
from lib.ktap import Tally, Test, diagnostic

FOLDERS = (cache.TOP / "scripts/build/source-folders").read_text().split()
SOURCES = ("Kbuild", *(f"{folder}/**/*" for folder in FOLDERS))
SUFFIXES = ("", ".c", ".h", ".cpp", ".hpp")


def _ledger() -> Path:
    """Another module, or another kernel, starts afresh."""
    digest = hashlib.sha256(cache.SERIES.encode())
    for path in sorted(path for pattern in SOURCES for path in cache.TOP.glob(pattern)):
        if path.is_file() and path.suffix in SUFFIXES:
            digest.update(path.read_bytes())
    return cache.DIRECTORY / f"passed-{digest.hexdigest()[:12]}"


def _run_and_note(test: Test, ledger: Path) -> Tally | None:
    tally = test.run()
    if not tally or not tally["failed"]:
        with ledger.open("a") as file:
            print(test.name, file=file)
    return tally


def remaining(tests: Sequence[Test]) -> list[Test]:
    ledger = _ledger()
    passed = set(ledger.read_text().splitlines()) if ledger.exists() else set()
    left = [Test(test.name, partial(_run_and_note, test, ledger))
            for test in tests if test.name not in passed]
    if len(left) < len(tests):
        diagnostic(f"{len(tests) - len(left)} tests have passed with these sources before, and are "
                   f"left out; remove {ledger} to run them again")
    return left
