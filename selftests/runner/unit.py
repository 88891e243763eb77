# SPDX-License-Identifier: GPL-2.0-only
"""Runs the tests of selftests/unit, each with an empty directory of its own."""

import importlib
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from lib import cache, ktap
from lib.errors import check

from .definitions import check_all_used, defined_in


def _in_scratch(function: Callable[[Path], None]) -> None:
    with tempfile.TemporaryDirectory(prefix="rpcrdma-unit-") as scratch:
        function(Path(scratch))


def _run_file(file: Path) -> ktap.Tally:
    check_all_used(file)
    module = importlib.import_module(f"unit.{file.stem}")
    subtests = [ktap.Test(name.removeprefix("test_"), partial(_in_scratch, getattr(module, name)))
                for name in defined_in(file) if name.startswith("test_")]
    check(subtests, f"{file} has no function test_*")
    return ktap.run_nested(subtests)


def tests() -> list[ktap.Test]:
    """A file counts if its name or its content says so, so that a slip in one hides nothing."""
    return [ktap.Test(f"unit {file.stem.removesuffix('_test')}", partial(_run_file, file))
            for file in sorted((cache.TOP / "selftests/unit").glob("*.py"))
            if file.stem.endswith("_test")
            or any(name.startswith("test_") for name in defined_in(file))]
