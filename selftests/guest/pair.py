# SPDX-License-Identifier: GPL-2.0-only
"""An NFS client and an NFS server, and the rpcrdma module that each of them runs."""

import contextlib
import itertools
import socket
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, TypeVar

from guest.adapter.device import DEVICE, Engine, Slot, driver
from lib import cache
from lib.errors import check
from lib.host import TOOLS, Host
from lib.kernel_log import post_mortem_on_failure

from .qemu import DIES_WITH_US, Guest, Machine

MODULES = ("ours", "stock")
VERSIONS = ("3", "4.0", "4.1", "4.2")
RDMA_PORT = 20049
GRACE_SECONDS = 10
EXPORT_OPTIONS = "rw,no_root_squash,no_subtree_check,fsid=1"
T = TypeVar("T")


class Pairing(NamedTuple):
    client: str
    server: str

    def __str__(self) -> str:
        return f"{self.client}/{self.server}"


OUR_CLIENT = ("ours/ours", "ours/stock")
OUR_SERVER = ("ours/ours", "stock/ours")
PAIRINGS = {str(p): p for p in (Pairing(c, s) for c in MODULES for s in MODULES)}


def loaded_module(host: Host) -> str:
    """Only ours has a version in sysfs."""
    return host.run("""
        if [ -e /sys/module/rpcrdma/version ]; then echo ours
        elif [ -e /sys/module/rpcrdma ]; then echo stock
        else echo none; fi""").strip()


class Pair:
    export = "/srv/export"
    mount_point = "/mnt"
    # Whether load() can have our module.
    has_our_module = True

    def __init__(self, client: Host, server: Host) -> None:
        self.client = client
        self.server = server

    def on_both(self, action: Callable[[Host], T]) -> list[T]:
        with ThreadPoolExecutor() as pool:
            return list(pool.map(action, (self.client, self.server)))

    def pairing(self) -> Pairing:
        return Pairing(*self.on_both(loaded_module))

    def send_module(self, module: Path) -> None:
        for host in {self.client, self.server}:
            host.send(module)

    def load(self, pairing: Pairing) -> None:
        """Swaps the modules as an admin would, and starts the server."""
        def swap(host: Host) -> None:
            which = pairing.client if host is self.client else pairing.server
            module = f"{TOOLS}/rpcrdma.ko" if which == "ours" else "stock"
            host.run(f"{TOOLS}/swap-module.sh {module}")

        self.stop_nfsd()
        if self.client is self.server:
            swap(self.client)
        else:
            self.on_both(swap)
        loaded = self.pairing()
        check(loaded == pairing, f"loaded {loaded}, not {pairing}")
        self.start_nfsd()
        self.end_grace()

    def end_grace(self) -> None:
        """For when nothing is mounted, so that no client has state to reclaim."""
        self.server.run("cd /proc/fs/nfsd; grep -q Y v4_end_grace || echo Y >v4_end_grace")

    def start_nfsd(self, max_block_size: int = 1 << 20) -> None:
        self.server.run(f"""
            echo {max_block_size} >/proc/fs/nfsd/max_block_size
            rpc.nfsd --rdma={RDMA_PORT} -G {GRACE_SECONDS} -L {GRACE_SECONDS} 8
            grep -q 'rdma {RDMA_PORT}' /proc/fs/nfsd/portlist
            # No NLM lock awaits reclaim, and lockd's grace period would withhold delegations.
            echo Y >/proc/fs/lockd/nlm_end_grace""")

    def stop_nfsd(self) -> None:
        # Linux 7.1 refuses to stop a server that does not run.
        self.server.run("grep -qx 0 /proc/fs/nfsd/threads || rpc.nfsd 0")

    def path_to_mount(self, version: str) -> str:
        return self.export

    def mount_command(self, version: str, options: str = "", server: str = "",
                      point: str = "") -> str:
        """Later options overrule earlier ones."""
        # Without retry=0 a refusal takes two minutes. NFSv3 locks would need rpc.statd.
        always = f"rdma,port={RDMA_PORT},vers={version},retry=0"
        every = filter(None, (always, "nolock" if version == "3" else "", options))
        source = f"{server or self.server.address}:{self.path_to_mount(version)}"
        return f"mount -t nfs -o {','.join(every)} {source} {point or self.mount_point}"

    def mount(self, version: str, options: str = "", server: str = "") -> None:
        self.client.run(self.mount_command(version, options, server))

    def unmount(self) -> None:
        self.client.run(f"umount {self.mount_point}")


def guests_in(directory: Path, machine: Machine = Machine(),
              server_machine: Machine | None = None) -> tuple[Guest, Guest]:
    return (Guest("client", "192.0.2.2", directory, machine),
            Guest("server", "192.0.2.1", directory, server_machine or machine))


def _start_engine(guests: Sequence[Guest]) -> Engine | None:
    slots = {guest.name: Slot(guest.machine.adapter, guest.machine.memory_mib,
                              guest.machine.counts_instructions)
             for guest in guests if guest.machine.adapter}
    check(len(slots) in (0, len(guests)), "the adapter cannot talk to soft-RoCE")
    return Engine(slots, guests[0].directory / "adapter.log", DIES_WITH_US) if slots else None


def _add_device(guest: Guest, kernel: cache.Kernel) -> None:
    if adapter := guest.machine.adapter:
        module = driver(kernel)
        guest.send(module)
        guest.run(f"""
            modprobe ib_core
            insmod {TOOLS}/{module.name} gaps={adapter.gaps:d}
            modprobe rdma_cm
            test -e {DEVICE}""")
    else:
        guest.run(f"{TOOLS}/soft-roce.sh eth0")


@contextlib.contextmanager
def booted(kernel: cache.Kernel, *guests: Guest) -> Iterator[None]:
    """Runs one guest, or two that are linked, each with its RDMA device and the test tools."""
    def prepare(guest: Guest) -> None:
        guest.wait_for_boot()
        guest.send(cache.TOP / "scripts/soft-roce.sh", cache.TOP / "scripts/swap-module.sh",
                   *(cache.TOP / "selftests/guest/workloads").glob("*.py"))
        _add_device(guest, kernel)

    engine = _start_engine(guests)
    links = [socket.socketpair() for _ in range(guests[0].machine.ports)]
    pool = ThreadPoolExecutor()
    try:
        for guest, ends in zip(guests, zip(*links)):
            guest.power_on(kernel, ends, engine)
        with post_mortem_on_failure(*guests):
            list(pool.map(prepare, guests))
        yield
    finally:
        for guest in guests:
            guest.power_off()
        for end in itertools.chain(*links):
            end.close()
        if engine:
            engine.close()
        pool.shutdown()


@contextlib.contextmanager
def guest_pair(kernel: cache.Kernel, client: Guest, server: Guest) -> Iterator[Pair]:
    """Ready for load(), with an empty tmpfs as its export. One guest may have both roles."""
    with booted(kernel, *dict.fromkeys((client, server))):
        pair = Pair(client, server)
        client_side = client.start("modprobe -a nfsv3 nfsv4")
        server.run(f"""
            modprobe nfsd
            mount -t nfsd nfsd /proc/fs/nfsd
            mkdir -p {pair.export} /run/rpc_pipefs
            mount -t rpc_pipefs rpc_pipefs /run/rpc_pipefs
            mount -t tmpfs export {pair.export}
            exportfs -o {EXPORT_OPTIONS} '*:{pair.export}'
            exec </dev/null >/dev/console 2>&1
            rpcbind
            nfsdcld
            rpc.mountd""")
        client_side.wait()
        yield pair
