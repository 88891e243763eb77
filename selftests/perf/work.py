# SPDX-License-Identifier: GPL-2.0-only
"""The kinds of work, their targets, and how to run one."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from guest.pair import Pair
from lib import mountstats
from lib.errors import check
from lib.host import TOOLS, Job

KIB, MIB = 1 << 10, 1 << 20
FILE = "rpcrdma-bench"


class Work(NamedTuple):
    name: str
    action: str
    size: int
    depth: int
    operations: int
    # For stock's instructions divided by ours.
    floor: float = 1
    goal: float = 1

    @property
    def memory(self) -> str:
        """Which pages it uses: "scattered", "buffered", or "" for those of a fresh host."""
        return self.action.rpartition("-")[0]


WORKS = (
    Work("4 KiB read, depth 1", "read", 4 * KIB, 1, 3000, 1.12, 1.25),
    Work("4 KiB write, depth 1", "write", 4 * KIB, 1, 3000, 1.35, 1.5),
    Work("4 KiB read, depth 16", "read", 4 * KIB, 16, 4000, 1.12, 1.2),
    Work("4 KiB write, depth 16", "write", 4 * KIB, 16, 4000, 1.2, 1.3),
    Work("64 KiB read, depth 4", "read", 64 * KIB, 4, 2000, 1.0, 1.05),
    Work("1 MiB read, depth 4", "read", MIB, 4, 1000, 1.0, 1.03),
    Work("1 MiB write, depth 4", "write", MIB, 4, 1000, 1.0, 1.05),
    Work("GETATTR, depth 1", "getattr", 0, 1, 3000, 1.05, 1.15),
)


class Speed(NamedTuple):
    per_second: float
    p99_seconds: float

    @property
    def thousands_of_instructions(self) -> float:
        """For each operation, where the clock counts them."""
        return 1e6 / self.per_second


@contextlib.contextmanager
def data_file(pair: Pair) -> Iterator[None]:
    pair.server.run(f"head -c 64M /dev/zero >{pair.export}/{FILE}")
    yield
    pair.server.run(f"rm {pair.export}/{FILE}")


@contextlib.contextmanager
def mounted(pair: Pair, work: Work, version: str, over_tcp: bool = False,
            least: int = 0) -> Iterator[Speed]:
    """A new connection. Yields the speed of the run that warmed it up. The block must then make
    least RPCs, by default the work's own number: an operation served from a cache is no measure."""
    options = ["actimeo=0"] if work.action == "getattr" else []
    pair.mount(version, ",".join(options + (["proto=tcp", "port=2049"] if over_tcp else [])))
    yield run(pair, work, warm_up_operations(work))
    if not over_tcp:
        stats = mountstats.read(pair.client, pair.mount_point)
        check(stats.transport["connect_count"] == 1, "the client reconnected")
        made = stats.operations[work.action.upper()] - warm_up_operations(work)
        check(made >= (least or work.operations), f"{work.name} made only {made} RPCs")
    pair.unmount()


def warm_up_operations(work: Work) -> int:
    """Enough for our server to grant all its credits."""
    return 4 * work.depth + 100


def start(pair: Pair, work: Work, operations: int, points: Sequence[str] = ()) -> Job:
    """Transfers take several mount points in turn."""
    # An open file could get a delegation, and then needs no GETATTR.
    paths = ":".join(point if work.action == "getattr" else f"{point}/{FILE}"
                     for point in points or [pair.mount_point])
    return pair.client.start(
        f"{TOOLS}/measure.py {paths} {work.action} {work.size} {work.depth} {operations}")


def finish(job: Job) -> Speed:
    return Speed(*json.loads(job.wait(1800)))


def run(pair: Pair, work: Work, operations: int, points: Sequence[str] = ()) -> Speed:
    return finish(start(pair, work, operations, points))
