# SPDX-License-Identifier: GPL-2.0-only
"""The result of one check."""

from typing import NamedTuple


class Finding(NamedTuple):
    level: str
    message: str
    advice: str = ""


def ok(message: str) -> Finding:
    return Finding("ok", message)


def skipped(reason: str) -> Finding:
    return Finding("skipped", reason)


def warning(message: str, advice: str) -> Finding:
    return Finding("warning", message, advice)


def fault(message: str, advice: str) -> Finding:
    return Finding("fault", message, advice)
