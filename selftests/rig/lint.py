# SPDX-License-Identifier: GPL-2.0-only
"""Each check of scripts/lint.sh as a test."""

import subprocess
from functools import partial

from . import cache
from .errors import check
from .ktap import Test

CHECKS = ("spdx", "clang-format", "clang-tidy", "checkpatch", "shellcheck", "flake8", "mypy")


def _lint(name: str) -> None:
    result = subprocess.run([cache.TOP / "scripts/lint.sh", name], stdout=subprocess.PIPE,
                            text=True)
    check(result.returncode == 0, f"scripts/lint.sh {name}\n{result.stdout}")


def tests() -> list[Test]:
    return [Test(f"lint {name}", partial(_lint, name)) for name in CHECKS]
