# SPDX-License-Identifier: GPL-2.0-only
"""Many connections from one client. Mounts of the same server address would share theirs."""

import contextlib
from collections.abc import Iterator

from . import mountstats
from .case import Case
from .errors import check
from .host import TOOLS, Job

# The most that nconnect allows.
PER_MOUNT = 16


class Mounts:
    def __init__(self, case: Case, points: list[str]) -> None:
        self._client = case.client
        self.points = points

    def transports(self) -> list[dict[str, int]]:
        return [one for point in self.points
                for one in mountstats.read(self._client, point).transports]

    def use_each_in_turn(self) -> None:
        self._client.run(f"stat -f {' '.join(sorted(self.points * PER_MOUNT))}", 300)

    def use_all_at_once(self) -> Job:
        return self._client.start(f"{TOOLS}/statfs_at_once.py {PER_MOUNT} {' '.join(self.points)}")

    def check_connects(self, times: int) -> None:
        made = [one["connect_count"] for one in self.transports()]
        check(made == [times] * PER_MOUNT * len(self.points),
              f"wanted each transport to connect {times} times: {made}")


@contextlib.contextmanager
def many_mounts(case: Case, connections: int, options: str = "") -> Iterator[Mounts]:
    """NFSv3, with each connection up. The server keeps its new addresses: on soft-RoCE, removing
    one is safe only when nothing will be sent from it any more."""
    addresses = [f"192.0.2.{100 + number}" for number in range(connections // PER_MOUNT)]
    mounts = Mounts(case, [f"/tmp/many/{address}" for address in addresses])
    case.server.run("\n".join(f"ip address replace {address}/24 dev eth0" for address in addresses))
    every = ",".join(filter(None, (f"nconnect={PER_MOUNT}", options)))
    for address, point in zip(addresses, mounts.points):
        case.client.run(f"mkdir -p {point}; {case.pair.mount_command('3', every, address, point)}")
    mounts.use_each_in_turn()
    mounts.check_connects(1)
    yield mounts
    case.client.run(f"umount {' '.join(mounts.points)}", 300)
