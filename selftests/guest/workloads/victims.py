#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Kills a reader, a writer and a directory lister while their RPCs are in flight.

usage: victims.py DIRECTORY SCRATCH, where DIRECTORY on NFS holds "source" and "listing".
It pauses at "ready" for the server to be stalled, kills one round of victims, and pauses at
"killed" for the server to resume. Then it kills more, in the middle of their transfers.
"""

import mmap
import os
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path

TRANSFER = 1 << 20
SECONDS_TO_LIVE = (0.01, 0.03, 0.08, 0.2)


def wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"waited 60 s for {what}")
        time.sleep(0.01)


def pause(scratch: Path, name: str) -> None:
    (scratch / name).touch()
    wait_until((scratch / f"{name}.go").exists, f"the signal to go on from {name}")


def calls_sent() -> int:
    lines = Path("/proc/self/mountstats").read_text().splitlines()
    return sum(int(line.split()[7]) for line in lines if line.startswith("\txprt:\trdma"))


def repeat_in_child(action: Callable[[], object]) -> int:
    pid = os.fork()
    while pid == 0:
        action()
    return pid


def kill_round(actions: list[Callable[[], object]], seconds_to_live: float) -> None:
    sent = calls_sent()
    victims = [repeat_in_child(action) for action in actions]
    wait_until(lambda: calls_sent() >= sent + len(victims), "the victims' Calls")
    time.sleep(seconds_to_live)
    for pid in victims:
        os.kill(pid, signal.SIGKILL)
    for pid in victims:
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        if status != -signal.SIGKILL:
            sys.exit(f"a victim ended by itself, with status {status}")


def main(directory: Path, scratch: Path) -> None:
    buffer = mmap.mmap(-1, TRANSFER, flags=mmap.MAP_PRIVATE)
    source = os.open(directory / "source", os.O_RDONLY | os.O_DIRECT)
    sink = os.open(directory / "sink", os.O_WRONLY | os.O_CREAT | os.O_DIRECT, 0o644)
    listing = os.open(directory / "listing", os.O_RDONLY)

    # Direct I/O carries on without its process. READDIR is the RPC that is really cancelled.
    def list_uncached() -> None:
        os.posix_fadvise(listing, 0, 0, os.POSIX_FADV_DONTNEED)
        os.lseek(listing, 0, os.SEEK_SET)
        os.listdir(listing)

    actions: list[Callable[[], object]] = [
        lambda: os.preadv(source, [buffer], 0), lambda: os.pwrite(sink, buffer, 0), list_uncached]
    pause(scratch, "ready")
    kill_round(actions, 0.2)
    pause(scratch, "killed")
    for seconds in SECONDS_TO_LIVE:
        kill_round(actions, seconds)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
