# SPDX-License-Identifier: GPL-2.0-only
"""For the scenarios that bring a cause about, and hold its sentence to what they have done."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from lib import ktap
from lib.errors import Failure, check
from lib.host import Host, Job
from lib.record import RECORD, Events
from peer.bench import tests_in

from .case import SCRATCH, Case, pause
from .faults import NETEM


@contextlib.contextmanager
def blames(host: Host, cause: str, *words: str) -> Iterator[None]:
    """The block leads to an event with that cause, whose sentence has the words."""
    events = Events(host)
    yield
    try:
        events.wait_for("", cause=cause)
    except Failure as failure:
        failure.add_note("\n".join(map(str, events.all())))
        raise
    sentence = host.run(f"grep -m 1 '^{cause} ' {RECORD}/causes")
    check(all(part in sentence for part in words), f"wanted {words} in: {sentence}")


@contextlib.contextmanager
def changed(host: Host, change: str, cure: str) -> Iterator[None]:
    host.run(change)
    try:
        yield
    finally:
        host.run(cure)


def delayed_link(case: Case, milliseconds: int) -> contextlib.AbstractContextManager[None]:
    """After prepare_for_loss()."""
    return changed(case.client, f"tc qdisc change {NETEM} delay {milliseconds}ms",
                   f"tc qdisc change {NETEM} delay 0ms")


def primed(case: Case, path: str, command: str) -> Callable[[], Job]:
    """Returns what starts the command, whose first Call is then not an ACCESS or a GETATTR. The
    client forgets its rights at each login. The mount needs nocto and a long actimeo."""
    case.client.run(f"rm -f {SCRATCH}/primed*")
    job = case.client.start(f"ls -d {path}; test -r {path} -a -w {path}; {pause('primed')}\n"
                            f"{command}")
    case.wait_for_pause(job, "primed")

    def start() -> Job:
        case.signal("primed")
        return job

    return start


def killed_listing(case: Case, directory: str) -> Callable[[], Job]:
    return primed(case, directory, f"! timeout -s KILL 2 ls {directory}")


def run_each(case: Case, namespace: dict[str, Any]) -> ktap.Tally:
    """The functions test_* of a scenario."""
    def run(function: Callable[[Case], None]) -> None:
        try:
            function(case)
        except Failure:
            # Or its mount would fail those after it.
            case.client.attempt(f"umount -f -c -i {case.pair.mount_point}")
            raise

    return ktap.run_nested([ktap.Test(name, partial(run, function))
                            for name, function in tests_in(namespace).items()])
