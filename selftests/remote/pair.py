# SPDX-License-Identifier: GPL-2.0-only
"""A pair of the user's hosts: what may be done to them, and how to undo it."""

from collections.abc import Callable
from pathlib import PurePosixPath

from guest.pair import RDMA_PORT, VERSIONS, Pair, Pairing, loaded_module
from lib.errors import check, wait_until
from lib.host import Host
from system.support.case import SYSCTLS

from .host import RemoteHost

NFSD = "/proc/fs/nfsd"


def _sysctls(host: Host) -> set[str]:
    """As path:value. Loading the module resets them. Stock may be built without some."""
    return set(host.run(f"grep -sH '' {SYSCTLS}/{{rdma_*,svc_rdma/max_*}} || true").split())


class RemotePair(Pair):
    """Its export is the run's own directory, so a mount shows none of the user's files."""

    client: RemoteHost
    server: RemoteHost
    has_our_module = False

    def __init__(self, client: RemoteHost, server: RemoteHost, export: str, nfs4_root: str,
                 mount_point: str, disruptive: bool) -> None:
        super().__init__(client, server)
        self.export = export
        self.mount_point = mount_point
        self.disruptive = disruptive
        self._nfs4_root = nfs4_root
        self.first_pairing = self.pairing()
        self._first_sysctls = self.on_both(_sysctls)
        self._first_threads = server.number(f"cat {NFSD}/threads")
        self._first_nfsd = self._nfsd_settings()
        self._nfsd_was_stopped = False
        offered = server.run(f"cat {NFSD}/versions").split()
        # NFSv4.0 is listed only if it is off.
        self.versions = [version for version in VERSIONS
                         if f"+{version[0]}" in offered and f"-{version}" not in offered]

    def _nfsd_settings(self) -> list[str]:
        return sorted(self.server.run(f"cd {NFSD}; cat threads versions portlist").splitlines())

    def path_to_mount(self, version: str) -> str:
        if version == "3":
            return self.export
        return f"/{PurePosixPath(self.export).relative_to(self._nfs4_root)}"

    def load(self, pairing: Pairing) -> None:
        check(self.has_our_module or "ours" not in (*pairing, *self.first_pairing),
              "swapping modules needs the file of ours: give MODULE= or --module")
        super().load(pairing)

    def stop_nfsd(self) -> None:
        check(self.disruptive, "stopping nfsd needs DISRUPTIVE=1 or --disruptive")
        self._nfsd_was_stopped = True
        super().stop_nfsd()

    def start_nfsd(self, max_block_size: int = 0) -> None:
        """As the server's nfs.conf says, and with the threads that it had."""
        check(self._nfsd_was_stopped and not max_block_size, "the user's nfsd keeps its settings")
        self.server.run(f"rpc.nfsd --rdma={RDMA_PORT} {self._first_threads}")

    def end_grace(self) -> None:
        """Leaves it to run out, since other clients may have state to reclaim."""

    def wait_for_grace(self) -> None:
        ended = f"! grep N {NFSD}/v4_end_grace /proc/fs/lockd/nlm_end_grace"
        wait_until(lambda: self.server.succeeds(ended), "the server's grace period to end", 300)

    def restoring_steps(self) -> list[Callable[[], None]]:
        """In this order they undo what a test has left, wherever it stopped, but for its files."""
        hosts = self.client, self.server
        return [*(host.kill_our_processes for host in hosts), self._revive_server,
                self._unmount_ours, *(host.end_our_trace for host in hosts), self._restore_settings]

    def _revive_server(self) -> None:
        if self.disruptive:
            self.server.run("pidof rpc.mountd | xargs -r kill -CONT")
        # Without a module nfsd would load the stock one. Nothing is mounted in that case.
        if (self._nfsd_was_stopped and loaded_module(self.server) != "none"
                and not self.server.number(f"cat {NFSD}/threads")):
            self.start_nfsd()

    def _unmount_ours(self) -> None:
        ours = (f"[[ $(findmnt -no SOURCE --mountpoint {self.mount_point} | tail -n 1) == "
                f"*/{PurePosixPath(self.export).name} ]]")
        # The I/O of a killed process keeps the mount busy for a moment.
        wait_until(lambda: self.client.succeeds(f"! {ours} || umount {self.mount_point}"),
                   f"{self.mount_point} on the client to be free to unmount")

    def _restore_settings(self) -> None:
        if not self._nfsd_was_stopped:
            return
        if self.pairing() != self.first_pairing:
            self.load(self.first_pairing)
        for host, first in zip((self.client, self.server), self._first_sysctls):
            for path, value in (line.split(":") for line in first - _sysctls(host)):
                host.run(f"echo {value} >{path}")
        now = self._nfsd_settings()
        check(now == self._first_nfsd, f"nfsd had {self._first_nfsd}, but by its nfs.conf it now "
                                       f"has {now}; restart it as you usually do")
        self._nfsd_was_stopped = False
