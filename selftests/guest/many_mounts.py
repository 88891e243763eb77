# SPDX-License-Identifier: GPL-2.0-only
"""Many connections from one client. Mounts of the same server address would share theirs."""

import contextlib
from collections.abc import Iterator

from lib import mountstats
from lib.errors import check
from lib.host import TOOLS, Host, Job

from .pair import Pair

# The most that nconnect allows.
PER_MOUNT = 16


class Mounts:
    def __init__(self, client: Host, points: list[str], per_mount: int) -> None:
        self._client = client
        self._per_mount = per_mount
        self.points = points

    def transports(self) -> list[dict[str, int]]:
        return [one for point in self.points
                for one in mountstats.read(self._client, point).transports]

    def use_each_in_turn(self) -> None:
        self._client.run(f"stat -f {' '.join(sorted(self.points * self._per_mount))}", 300)

    def use_all_at_once(self) -> Job:
        return self._client.start(
            f"{TOOLS}/statfs_at_once.py {self._per_mount} {' '.join(self.points)}")

    def check_connects(self, times: int) -> None:
        made = [one["connect_count"] for one in self.transports()]
        check(made == [times] * self._per_mount * len(self.points),
              f"wanted each transport to connect {times} times: {made}")


@contextlib.contextmanager
def many_mounts(pair: Pair, connections: int, options: str = "",
                per_mount: int = PER_MOUNT) -> Iterator[Mounts]:
    """NFSv3, with each connection up. The server keeps its new addresses: on soft-RoCE, removing
    one is safe only when nothing will be sent from it any more."""
    each = min(connections, per_mount)
    addresses = [f"192.0.2.{100 + number}" for number in range(connections // each)]
    mounts = Mounts(pair.client, [f"/tmp/many/{address}" for address in addresses], each)
    pair.server.run("\n".join(f"ip address replace {address}/24 dev eth0" for address in addresses))
    every = ",".join(filter(None, (f"nconnect={each}", options)))
    for address, point in zip(addresses, mounts.points):
        pair.client.run(f"mkdir -p {point}; {pair.mount_command('3', every, address, point)}")
    mounts.use_each_in_turn()
    mounts.check_connects(1)
    yield mounts
    pair.client.run(f"umount {' '.join(mounts.points)}", 300)


@contextlib.contextmanager
def steady_mounts(pair: Pair, connections: int, per_mount: int = PER_MOUNT) -> Iterator[list[str]]:
    """Yields the mount points, for a measurement that a reconnect would spoil."""
    with many_mounts(pair, connections, per_mount=per_mount) as mounts:
        yield mounts.points
        mounts.check_connects(1)
