# SPDX-License-Identifier: GPL-2.0-only
"""The names of addresses, from a resolver that may never answer."""

import queue
import socket
import threading
from concurrent.futures import Future, wait

PATIENCE_SECONDS = 0.2
THREADS = 4


class Names:
    """Not a ThreadPoolExecutor, whose threads would hold up the exit."""

    def __init__(self) -> None:
        self._answers: dict[str, "Future[str]"] = {}
        self._questions: "queue.SimpleQueue[str]" = queue.SimpleQueue()
        for _ in range(THREADS):
            threading.Thread(target=self._resolve, daemon=True).start()

    def _resolve(self) -> None:
        while True:
            address = self._questions.get()
            try:
                name = socket.gethostbyaddr(address)[0]
            except (OSError, UnicodeError):
                name = address
            self._answers[address].set_result(name)

    def of(self, addresses: list[str]) -> dict[str, str]:
        """Those that are known by now. It asks once for each, and waits only then."""
        new = [address for address in dict.fromkeys(addresses) if address not in self._answers]
        for address in new:
            self._answers[address] = Future()
            self._questions.put(address)
        wait([self._answers[address] for address in new], PATIENCE_SECONDS)
        return {address: self._answers[address].result() for address in addresses
                if self._answers[address].done()}
