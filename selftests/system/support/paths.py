# SPDX-License-Identifier: GPL-2.0-only
"""A mount with several paths: its load, and where its transports are."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence

from guest.qemu import Machine
from lib import record
from lib.errors import check, wait_until
from lib.host import TOOLS
from lib.two_links import FIRST, SECOND, apply_paths, connect_second_link

from .case import SCRATCH, Case
from .faults import check_deadline, writing

TWO_PORTS = Machine(ports=2)
_files = itertools.count()


@contextlib.contextmanager
def with_paths(case: Case, paths: Sequence[str] = (FIRST.path, SECOND.path),
               hold: int | None = None) -> Iterator[None]:
    """Before the mount. Nothing is known of the paths yet."""
    case.pair.on_both(connect_second_link)
    apply_paths(case.client, paths, hold)
    yield
    case.client.run(f"echo end >{record.RECORD}/paths")


def transports(case: Case) -> list[dict[str, str]]:
    """Those of the newest mount. One that was unmounted can take a moment to go."""
    return record.connections(case.client, "client")[-len(case.stats().transports):]


def places(case: Case) -> list[int]:
    """The number of each transport's path, or 0 if it has no connection."""
    return sorted(int(line["path"]) if line["state"] == "established" else 0
                  for line in transports(case))


def wait_for_places(case: Case, wanted: list[int], timeout: float = 60) -> None:
    wait_until(lambda: places(case) == wanted, f"the transports to be on paths {wanted}", timeout)


def moves(case: Case) -> int:
    return sum(int(line["moves"]) for line in transports(case))


def now(case: Case) -> float:
    return record.wall_clock(case.client)


class Reads:
    def __init__(self, case: Case, log: str) -> None:
        self._case = case
        self._log = log

    def wait_for_progress(self) -> None:
        start = self._case.stats().operations["READ"]
        wait_until(lambda: self._case.stats().operations["READ"] > start + 16, "reads to end")

    def slow_ones(self, since: float) -> list[tuple[float, float]]:
        """The start and the end of each."""
        self.wait_for_progress()
        times = [tuple(map(float, line.split()))
                 for line in self._case.client.run(f"cat {self._log}").splitlines()]
        return [(start, end) for start, end in times if end > since]

    def check_pause(self, what: str, since: float, limit: float) -> None:
        longest = max((end - start for start, end in self.slow_ones(since)), default=0)
        check_deadline(self._case, f"the longest pause {what}", longest, limit)
        # Without a move, the device would take 4 s to give up.
        check(longest < 3.5 or self._case.debug, f"a read took {longest:.1f} s {what}")


@contextlib.contextmanager
def reading(case: Case, threads: int = 4, size: int = 70_000,
            pause: float = 0.05) -> Iterator[Reads]:
    """Readers that must see no error and no wrong byte."""
    name = f"pattern{next(_files)}"
    make = "python3 -c 'import random, os; os.write(1, random.Random(1).randbytes(1 << 20))' >"
    case.pair.on_both(lambda host: host.run(
        f"{make}{case.on_server if host is case.server else '/tmp'}/{name}"))
    job = case.client.start(f"{TOOLS}/readers.py {case.on_client}/{name} {threads} {size} {pause} "
                            f"{SCRATCH}/{name}.stop >{SCRATCH}/{name}.log")
    reads = Reads(case, f"{SCRATCH}/{name}.log")
    reads.wait_for_progress()
    yield reads
    job.check_running()
    case.client.run(f"touch {SCRATCH}/{name}.stop")
    job.wait()


@contextlib.contextmanager
def free_to_move(case: Case) -> Iterator[Reads]:
    """Readers, and writers too where a session makes their resends safe."""
    with contextlib.ExitStack() as load:
        if case.version in ("4.1", "4.2"):
            load.enter_context(writing(case, 1))
        yield load.enter_context(reading(case))
