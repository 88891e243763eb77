# SPDX-License-Identifier: GPL-2.0-only
"""Many connections from one client. Mounts of the same server address would share theirs."""

import contextlib
from collections.abc import Iterator

from rig import mountstats
from rig.errors import check
from rig.pair import Pair

# The most that nconnect allows.
PER_MOUNT = 16


@contextlib.contextmanager
def connections(pair: Pair, count: int, per_mount: int = PER_MOUNT) -> Iterator[list[str]]:
    """Yields the mount points, with each connection up. None may be made twice."""
    hosts = range(100, 100 + max(count // per_mount, 1))
    points = [f"/tmp/many/{host}" for host in hosts]
    each = min(count, per_mount)
    for host, point in zip(hosts, points):
        pair.server.run(f"ip address replace 192.0.2.{host}/24 dev eth0")
        pair.client.run(f"""
            mkdir -p {point}
            {pair.mount_command("3", f"nconnect={each}", f"192.0.2.{host}", point)}
            stat -f {f"{point} " * 2 * each}""")
    yield points
    for point in points:
        made = [one["connect_count"] for one in mountstats.read(pair.client, point).transports]
        check(made == [1] * each, f"the transports of {point} connected {made} times")
    pair.client.run(f"umount {' '.join(points)}")
