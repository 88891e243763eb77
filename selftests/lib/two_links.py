# SPDX-License-Identifier: GPL-2.0-only
"""Two guests with two links between them, and the client's table of paths."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .host import TOOLS, Host
from .record import nfsrdma

PATHS_FILE = "/tmp/paths.conf"
NETEM = "root netem limit 100000"


class Link(NamedTuple):
    interface: str
    device: str
    client: str
    server: str

    @property
    def path(self) -> str:
        return f"{self.client} {self.server}"

    def shape(self, hosts: Sequence[Host], netem: str) -> None:
        """What these hosts send. Taking a link down instead would break soft-RoCE for good."""
        for job in [host.start(f"tc qdisc change dev {self.interface} {NETEM} {netem}")
                    for host in hosts]:
            job.wait()

    def mend(self, host: Host) -> float:
        """Returns when that was, by the host's clock."""
        return float(host.run(
            f"tc qdisc change dev {self.interface} {NETEM} rate 0bit; echo $EPOCHREALTIME"))

    @contextlib.contextmanager
    def shaped(self, hosts: Sequence[Host], netem: str = "loss 100%") -> Iterator[None]:
        self.shape(hosts, netem)
        yield
        self.shape(hosts, "rate 0bit")


FIRST = Link("eth0", "rxe0", "192.0.2.2", "192.0.2.1")
SECOND = Link("eth1", "rxe1", "198.51.100.2", "198.51.100.1")
LINKS = (FIRST, SECOND)


def connect_second_link(host: Host) -> None:
    """With nothing mounted: adding a qdisc refuses some packets, which ends a connection."""
    host.run(f"""
        ip address replace {getattr(SECOND, host.name)}/24 dev eth1
        ip link set eth1 up
        for interface in eth0 eth1; do tc qdisc replace dev $interface {NETEM}; done
        {TOOLS}/soft-roce.sh eth1 rxe1""")


def apply_paths(client: Host, paths: Sequence[str] = (FIRST.path, SECOND.path),
                hold: int | None = None) -> str:
    """Without paths, the table becomes empty. Returns what nfsrdma says."""
    text = f"[server {FIRST.server}]\npaths = " + "\n        ".join(paths) + "\n" if paths else ""
    if hold is not None:
        text += f"hold = {hold}\n"
    client.run(f"cat >{PATHS_FILE}", stdin=text.encode())
    return nfsrdma(client, f"paths apply -f {PATHS_FILE}")
