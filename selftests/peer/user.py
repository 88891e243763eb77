# SPDX-License-Identifier: GPL-2.0-only
"""System calls on the client, which go on while the script answers their RPCs."""

import itertools
from dataclasses import dataclass

from lib.host import TOOLS, Host

from .dialogue import Dialogue


@dataclass
class Task:
    number: int
    # "ok", "killed" or the name of an errno, once it has ended.
    outcome: str = ""
    result: bytes = b""


class User:
    def __init__(self, client: Host) -> None:
        self.running: dict[int, Task] = {}
        self._numbers = itertools.count()
        self.dialogue = Dialogue(client, f"exec {TOOLS}/file_calls.py", self._hear)

    def _hear(self, line: str) -> None:
        number, outcome, result = line.split(" ")
        task = self.running.pop(int(number))
        task.result, task.outcome = bytes.fromhex(result), outcome

    def start(self, *words: str | int | bytes) -> Task:
        """The words are a function of guest/workloads/file_calls.py and its arguments."""
        task = Task(next(self._numbers))
        self.running[task.number] = task
        self.dialogue.say(task.number,
                          *(word.hex() if isinstance(word, bytes) else word for word in words))
        return task

    def kill(self, victim: Task) -> None:
        """Returns once its process has gone."""
        killer = self.start("kill", victim.number)
        self.dialogue.wait_for(lambda: killer.outcome and victim.outcome, "the victim to end")
