# SPDX-License-Identifier: GPL-2.0-only
"""Finds what a file of tests defines in vain, as it does with a misspelt setting or test."""

import ast
from collections.abc import Collection
from pathlib import Path

from lib.errors import check


def defined_in(file: Path) -> list[str]:
    """The variables and functions of the file's top level."""
    names = []
    for statement in ast.parse(file.read_text()).body:
        if isinstance(statement, ast.FunctionDef):
            names.append(statement.name)
        elif isinstance(statement, (ast.Assign, ast.AnnAssign)):
            names += [node.id for node in ast.walk(statement)
                      if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    return names


def check_all_used(file: Path, known: Collection[str] = ()) -> None:
    """The file itself must use each, unless the runner does: it is known, or named test_*."""
    used = {node.id for node in ast.walk(ast.parse(file.read_text()))
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    for name in defined_in(file):
        check(name in used or name in known or name.startswith("test_"),
              f"{file}: nothing uses {name}; the runner knows only {', '.join([*known, 'test_*'])}")
