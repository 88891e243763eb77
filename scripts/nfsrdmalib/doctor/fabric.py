# SPDX-License-Identifier: GPL-2.0-only
"""What the doctor's own packets have shown of the way to each server."""

from ..paths import address


class Evidence:
    def __init__(self) -> None:
        self._passed: set[str] = set()
        self._failed: dict[str, str] = {}

    def note_pass(self, server: str) -> None:
        """Large packets have passed, or it was nfsd that kept them from being tried."""
        self._passed.add(address.bare(server))

    def note_failure(self, server: str, check: str) -> None:
        self._failed.setdefault(address.bare(server), check)

    def failed_check(self, server: str) -> str:
        """The name of the first, or empty."""
        return self._failed.get(address.bare(server), "")

    def is_sound(self, server: str) -> bool:
        return address.bare(server) in self._passed and not self.failed_check(server)
