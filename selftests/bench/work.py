# SPDX-License-Identifier: GPL-2.0-only
"""The kinds of work, their targets, and how to run one."""

import contextlib
import json
from collections.abc import Iterator
from typing import NamedTuple

from rig import mountstats
from rig.errors import check
from rig.host import TOOLS
from rig.pair import Pair

KIB, MIB = 1 << 10, 1 << 20
FILE = "rpcrdma-bench"


class Work(NamedTuple):
    name: str
    action: str
    size: int
    depth: int
    operations: int
    # For stock's instructions divided by ours.
    floor: float
    goal: float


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


@contextlib.contextmanager
def data_file(pair: Pair) -> Iterator[None]:
    pair.server.run(f"head -c 64M /dev/zero >{pair.export}/{FILE}")
    yield
    pair.server.run(f"rm {pair.export}/{FILE}")


@contextlib.contextmanager
def mounted(pair: Pair, work: Work, version: str, over_tcp: bool = False) -> Iterator[None]:
    """A new connection, warmed up."""
    options = ["actimeo=0"] if work.action == "getattr" else []
    pair.mount(version, ",".join(options + (["proto=tcp", "port=2049"] if over_tcp else [])))
    run(pair, work, warm_up_operations(work))
    yield
    if not over_tcp:
        stats = mountstats.read(pair.client, pair.mount_point)
        check(stats.transport["connect_count"] == 1, "the client reconnected")
        check(stats.operations[work.action.upper()] > 2 * warm_up_operations(work),
              f"{work.name} made too few RPCs: {stats.operations}")
    pair.unmount()


def warm_up_operations(work: Work) -> int:
    return 4 * work.depth + 16


def run(pair: Pair, work: Work, operations: int) -> Speed:
    # An open file could get a delegation, and then needs no GETATTR.
    path = pair.mount_point if work.action == "getattr" else f"{pair.mount_point}/{FILE}"
    return Speed(*json.loads(pair.client.run(
        f"{TOOLS}/measure.py {path} {work.action} {work.size} {work.depth} {operations}", 1800)))
