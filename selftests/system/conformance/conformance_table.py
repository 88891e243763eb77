# SPDX-License-Identifier: GPL-2.0-only
"""Documentation/internals/conformance.md names every conformance test, and no other."""

import importlib
import re
from pathlib import Path

from lib.cache import TOP
from lib.errors import check
from peer.bench import tests_in

VERSIONS = ("3",)


def run(case):
    tests = {name for file in Path(__file__).parent.glob("*.py")
             for name in tests_in(vars(importlib.import_module(f".{file.stem}", __package__)))}
    named = set(re.findall(r"`([a-z]+_\w+\.\w+)`",
                           (TOP / "Documentation/internals/conformance.md").read_text()))
    check(tests == named, f"not in the table: {sorted(tests - named)}\n"
                          f"not among the tests: {sorted(named - tests)}")
