# SPDX-License-Identifier: GPL-2.0-only
"""The devices' error counters that rise while the doctor runs. Their sums since boot say little."""

import re
import time
from collections.abc import Iterator
from pathlib import Path

from ..system import read_number
from .devices import ports
from .finding import Finding, ok, skipped, warning

LEAST_SECONDS = 2
# Each driver has names of its own, made of these words.
_TROUBLE = frozenset("""buffer crc discard discards downed drop dropped drops dup duplicate err
    error errors errs exceeded nak naks oos retrans retransmits retry rnr seq sequence
    timeout""".split())
# Every disconnect flushes work requests.
_HARMLESS = frozenset(("cqe", "flush"))


def _counts_errors(name: str) -> bool:
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}
    return bool(words & _TROUBLE and not words & _HARMLESS)


def _read(port: str) -> dict[str, int]:
    directory = Path("/sys/class/infiniband", port.replace("/", "/ports/"))
    return {file.name: value for kind in ("counters", "hw_counters")
            for file in sorted(directory.glob(f"{kind}/*"))
            if _counts_errors(file.name) and (value := read_number(file)) is not None}


class Watch:
    def __init__(self) -> None:
        self._start = time.monotonic()
        self._before = {port.name: _read(port.name) for port in ports() if port.state == "ACTIVE"}

    def check(self) -> Iterator[Finding]:
        left = self._start + LEAST_SECONDS - time.monotonic()
        if left > 0 and any(self._before.values()):
            time.sleep(left)
        period = f"{time.monotonic() - self._start:.0f} s"
        for port, before in self._before.items():
            rises = [f"{name} by {value - before[name]}" for name, value in _read(port).items()
                     if value > before.get(name, value)]
            if not before:
                yield skipped(f"{port} has no error counters, so packet loss is not checked")
            elif rises:
                yield warning(f"error counters of {port} rose in {period}: {', '.join(rises)}",
                              "Retries, timeouts, duplicates and sequence errors mean that packets "
                              "are lost or late: check the cables, the MTUs and the switches' flow "
                              "control. RNR and out_of_buffer mean a host too busy to receive. "
                              "The counters cover every user of the port.")
            else:
                yield ok(f"no error counter of {port} rose in {period}")
