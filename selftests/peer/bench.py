# SPDX-License-Identifier: GPL-2.0-only
"""Runs the test_* functions of a scenario as subtests, beside an ordinary mount at work."""

import contextlib
import hashlib
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from lib import ktap
from lib.errors import Failure, check
from lib.host import TOOLS, Host
from system.support.case import Case

from .dialogue import Dialogue
from .header import Segment
from .verbs import Connection, Refused

Bench = TypeVar("Bench")


def tests_in(namespace: dict[str, Any]) -> dict[str, Callable[[Any], None]]:
    """By the names that the output and Documentation/internals/conformance.md use."""
    scenario = namespace["__name__"].rpartition(".")[2]
    return {f"{scenario}.{name.removeprefix('test_')}": function
            for name, function in namespace.items() if name.startswith("test_")}


def check_file(case: Case, name: str, data: bytes) -> None:
    found = case.checksum(case.server, f"{case.on_server}/{name}")
    check(found == hashlib.sha256(data).hexdigest(), f"the server's own {name} differs")


def refusals(host: Host) -> int:
    """How often soft-RoCE on this host has had no Receive for a message."""
    return host.number("cat /sys/class/infiniband/rxe0/ports/1/hw_counters/send_rnr_err")


def check_refused(connection: Connection, segment: Segment, access: str) -> None:
    """The access is "read" or "write". Being refused ends the connection."""
    connection.peer.catch_up()
    try:
        if access == "read":
            connection.read(segment)
        else:
            connection.write(segment, bytes(segment.length))
        connection.peer.catch_up()
    except Refused as refusal:
        return check(str(refusal) == "remote access error", f"{access} of {segment}: {refusal}")
    raise Failure(f"the peer could {access} {segment}")


class Bystander:
    """Writes and reads through the ordinary mount, all the time."""

    def __init__(self, case: Case) -> None:
        self._rounds: deque[str] = deque()
        self.dialogue = Dialogue(case.client, f"exec {TOOLS}/bystander.py {case.on_client}/beside",
                                 self._rounds.append)

    def check_progress(self) -> None:
        self.dialogue.say()
        self.dialogue.wait_for(lambda: self._rounds, "the ordinary mount")
        self._rounds.clear()


@contextlib.contextmanager
def ordinary_mount(case: Case) -> Iterator[Bystander]:
    """It must see no error, no wrong byte and no reconnect."""
    with case.mounted():
        bystander = Bystander(case)
        with bystander.dialogue.running():
            yield bystander
        case.server.run(f"cd {case.on_server}; test -s beside; cmp beside beside.copy")


def run_subtests(namespace: dict[str, Any], bystander: Bystander,
                 fixture: Callable[[], contextlib.AbstractContextManager[Bench]]) -> ktap.Tally:
    def subtest(name: str, function: Callable[[Bench], None]) -> ktap.Test:
        def run() -> None:
            with fixture() as bench:
                function(bench)
            bystander.check_progress()

        return ktap.Test(name, run)

    tests = tests_in(namespace)
    check(tests, f"{namespace['__name__']} has no function test_*")
    return ktap.run_nested([subtest(*test) for test in tests.items()])
