# SPDX-License-Identifier: GPL-2.0-only
"""The files of nfsd that take its lock, which a restart holds until stuck threads have ended."""

import functools
import os
import select
from pathlib import Path
from typing import Optional

from ..system import TIMEOUT_SECONDS, Unavailable, read

NFSD = Path("/proc/fs/nfsd")


def _read_in_child(path: Path) -> Optional[str]:
    """No signal ends a wait for the lock, so a child that is late is left to end by itself."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            # Whoever reads our output would wait for the child too.
            os.closerange(0, writing)
            os.write(writing, read(path).encode())
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading, encoding="utf-8") as pipe:
        if not select.select([pipe], [], [], TIMEOUT_SECONDS)[0]:
            return None
        text = pipe.read()
    os.waitpid(child, 0)
    return text


@functools.cache
def _texts() -> Optional[dict[str, str]]:
    """Read once, so that there is at most one wait."""
    texts = {}
    for name in ("threads", "portlist"):
        if (text := _read_in_child(NFSD / name)) is None:
            return None
        texts[name] = text
    return texts


def are_locked() -> bool:
    return _texts() is None


def text_of(name: str) -> str:
    """Empty if the file is missing or refuses."""
    if (texts := _texts()) is None:
        raise Unavailable(f"{NFSD / name} cannot be read while nfsd holds its lock")
    return texts[name]
