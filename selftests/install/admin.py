# SPDX-License-Identifier: GPL-2.0-only
"""The user of a fresh Debian host, which is both client and server of a peer that runs stock."""

import contextlib
import re
import shlex
import tempfile
from collections.abc import Iterator
from pathlib import Path

from build.commands import output_of
from guest.pair import Pair, loaded_module
from guest.qemu import BOOT_TIMEOUT
from lib import cache, mountstats
from lib.errors import check
from lib.host import Host
from lib.kernel_log import check_no_warning
from lib.ktap import diagnostic

from .debian_guest import DebianGuest
from .vendor_packages import rdma_dir

MANUAL = cache.TOP / "Documentation/admin/install.md"
# Long enough to compile the module under emulation, on a busy machine.
TIMEOUT = 3600
COMPILER_CACHE = cache.DIRECTORY / "install-ccache"
OUR_NAMES = "'(' -name '*rpcrdma*' -o -name '*nfsrdma*' ')'"
INSTALLED_FILES = ("find /etc/kernel /usr/src /usr/local /usr/bin /usr/share /var/lib/dkms "
                   "/usr/lib/modprobe.d /usr/lib/depmod.d /usr/lib/kernel /usr/lib/systemd "
                   f"/etc/systemd -maxdepth 4 {OUR_NAMES}")
PATHS_FILE = "/etc/nfsrdma/paths.conf"
SYSCTLS_FILE = "/etc/sysctl.d/rpcrdma.conf"
REFUSED_RELEASE = "6.1.4-other"


def version() -> str:
    found = re.search(r'MODULE_VERSION\("(.+)"\)', (cache.TOP / "shim/linux/module.c").read_text())
    assert found
    return found[1]


def check_says(output: str, *parts: str) -> None:
    text = " ".join(output.split())
    check(all(part in text for part in parts), f"wanted {parts} in:\n{output}")


def build_packages(family: str, dist: Path, tree: Path = cache.TOP) -> Path:
    output_of(tree / f"packaging/build-{family}.sh", dist)
    return dist


def precompile(series: str, tree: Path, stack: Path | None) -> None:
    kernel = cache.kernel("stock", series)
    with tempfile.TemporaryDirectory() as root:
        output_of(tree / "packaging/copy-files.sh", "module", root)
        if stack:
            output_of("cp", "-r", stack / "usr/src", f"{root}/usr")
        cache.entry(Path(__file__).with_name("precompile.sh"), COMPILER_CACHE, kernel.directory,
                    root, *([f"RDMA_DIR={rdma_dir(kernel)}"] if stack else []))


class Admin:
    def __init__(self, host: DebianGuest, peer: Host) -> None:
        self.host = host
        self.peer = peer
        self.transcript = host.directory / "transcript"

    def types(self, command: str, status: int = 0, stdin: str = "") -> str:
        """In the clone, without root. Returns both outputs."""
        script = shlex.quote(f"cd rpcrdma 2>/dev/null; {command}")
        output, actual = self.host.attempt(f"runuser -l admin -c {script}", TIMEOUT, stdin.encode())
        with self.transcript.open("a") as file:
            print(f"$ {command}\n{output}", file=file)
        check(actual == status, f"{command}\ngave status {actual}\n{output[-6000:]}")
        return output

    def follows_manual(self, *commands: str, status: int = 0, stdin: str = "") -> str:
        for command in commands:
            check(f"    {command}" in MANUAL.read_text(), f"the manual does not say: {command}")
        return "".join(self.types(command, status, stdin) for command in commands)

    def clones(self, repository: Path) -> None:
        self.host.send(repository, to="/srv/git")
        self.host.run("chown -R admin /srv/git")
        self.types(f"git clone file:///srv/git/{repository.name} rpcrdma")
        self.follows_manual("sudo apt update",
                            "sudo apt install make linux-headers-amd64 linux-headers-$(uname -r)")

    def sets_up_nfs(self) -> None:
        self.follows_manual(
            "sudo apt install nfs-kernel-server",
            "sudo nfsconf --set nfsd rdma y",
            "sudo nfsconf --set nfsd rdma-port 20049",
            "sudo install -d -m 1777 /srv/export",
            "echo '/srv/export 192.0.2.0/24(rw,no_subtree_check)' | sudo tee -a /etc/exports",
            "sudo systemctl restart nfs-server",
            "sudo apt install nfs-common",
            "echo 'server:/srv/export /mnt nfs rdma,port=20049 0 0' | sudo tee -a /etc/fstab",
            "sudo mount /mnt")

    def unloads(self) -> None:
        self.follows_manual("sudo umount /mnt", "sudo systemctl stop nfs-server",
                            "sudo rmmod rpcrdma")
        self.check_loaded("none")

    def switches(self) -> None:
        self.unloads()
        self.follows_manual("sudo systemctl start nfs-server", "sudo mount /mnt")

    def reboots(self, series: str, mok_password: str = "") -> None:
        check_no_warning(self.host)
        # Under emulation on a busy machine, udev can take longer than systemd's 90 s.
        self.host.run(f"""
            mkdir -p /etc/systemd/system.conf.d; cd $_
            printf '[Manager]\\nDefaultDeviceTimeoutSec={BOOT_TIMEOUT}\\n' >rig.conf""")
        self.host.reboot(mok_password)
        check(self.release().startswith(f"{series}."), f"Linux {self.release()} has booted")

    def installs_second_kernel(self) -> str:
        return self.types("sudo apt install linux-image-6.12-amd64 linux-headers-6.12-amd64")

    def release(self) -> str:
        return self.host.run("uname -r").strip()

    @contextlib.contextmanager
    def compiling(self, series: str, tree: Path = cache.TOP,
                  stack: Path | None = None) -> Iterator[None]:
        """Gives the guest's ccache what DKMS is about to compile."""
        precompile(series, tree, stack)
        self.host.send(*COMPILER_CACHE.iterdir(), to="/var/cache/ccache")
        self.host.run("ccache --zero-stats")
        yield
        counts = dict(line.split() for line in self.host.run("ccache --print-stats").splitlines())
        hits = int(counts["direct_cache_hit"]) + int(counts["preprocessed_cache_hit"])
        diagnostic(f"{counts['cache_miss']} files compiled, {hits} taken from ccache")

    def poses_as(self, name: str, like: str) -> None:
        """DKMS chooses its places and its key by this file."""
        self.host.run(f"""rm /etc/os-release; printf 'ID={name}\\nID_LIKE="{like}"\\n' \\
                          >/etc/os-release""")

    def makes_key(self, key: str, certificate: str) -> None:
        self.host.run(f"""
            mkdir -p $(dirname {key})
            openssl req -new -x509 -nodes -subj '/CN=A key for modules' -keyout {key} \\
                -outform DER -out {certificate}""")

    @contextlib.contextmanager
    def refused_kernel(self) -> Iterator[str]:
        """Debian has none, so this is a name with a copy of the headers, altered to be 6.1.4's."""
        headers, modules = f"/usr/src/headers-{REFUSED_RELEASE}", f"/lib/modules/{REFUSED_RELEASE}"
        self.host.run(f"""
            cp -a /usr/src/linux-headers-$(uname -r) {headers}
            mkdir -p {modules} {headers}/arch/x86/include/generated/linux/sunrpc
            sed s/xpo_release_ctxt/xpo_release_rqst/ \\
                /lib/modules/$(uname -r)/source/include/linux/sunrpc/svc_xprt.h \\
                >{headers}/arch/x86/include/generated/linux/sunrpc/svc_xprt.h
            ln -s {headers} {modules}/build; touch {modules}/modules.dep""")
        yield REFUSED_RELEASE
        self.host.run(f"rm -r {headers} {modules}")

    @contextlib.contextmanager
    def undisturbed(self) -> Iterator[None]:
        """A writer sees no error and loses nothing, and its module and connection stay."""
        def state() -> tuple[str, int]:
            return (loaded_module(self.host),
                    mountstats.read(self.host, "/mnt").transport["connect_count"])

        before = state()
        writer = self.host.start("""
            exec 3>/mnt/lines
            for ((line = 1; ; line++)); do
                echo $line >&3; sync /mnt/lines
                [ ! -e /run/stop ] || break
                sleep 5
            done
            rm /run/stop; echo $line""")
        yield
        writer.check_running()
        self.host.run("touch /run/stop")
        self.peer.run(f"seq {int(writer.wait())} | cmp - {Pair.export}/lines")
        check(state() == before, f"the module and its connects were {before}, and are {state()}")

    def check_loaded(self, module: str) -> None:
        check(loaded_module(self.host) == module, f"loaded is {loaded_module(self.host)}")
        if module == "ours":
            versions = self.follows_manual("sudo modinfo -F version rpcrdma",
                                           "cat /sys/module/rpcrdma/version").split()
            check(versions == [version()] * 2, f"modinfo and sysfs give {versions}")

    def check_data_moves(self, module: str) -> None:
        """In both roles. This host's mount and its nfsd must be up already."""
        self.check_loaded(module)
        serving = Pair(client=self.peer, server=self.host)
        serving.mount("3")
        for client, server in ((self.host, self.peer), (self.peer, self.host)):
            check_says(client.run("grep ' /mnt ' /proc/mounts"), "proto=rdma")
            reads = "cat /proc/sys/sunrpc/svc_rdma/rdma_stat_read"
            before = server.number(reads)
            sent = client.run("""
                head -c 4M /dev/urandom >/tmp/sent
                dd if=/tmp/sent of=/mnt/data bs=1M oflag=direct status=none
                dd if=/mnt/data bs=1M iflag=direct status=none | cmp - /tmp/sent
                sha256sum </tmp/sent""")
            check(server.run(f"sha256sum <{Pair.export}/data") == sent, "the server's copy differs")
            check(server.number(reads) > before, f"{server.name} made no RDMA Read")
        serving.unmount()
        check_no_warning(self.host)

    def check_falls_back(self, certificate: str) -> None:
        """Once the kernel enforces signatures, and does not trust the key of that certificate."""
        self.unloads()
        self.host.run("dmesg --clear; echo Y >/sys/module/module/parameters/sig_enforce")
        self.types("sudo systemctl start nfs-server && sudo mount /mnt")
        self.check_data_moves("stock")
        check_says(self.host.run("dmesg"), "did not load, so the kernel's own is used")
        check_says(self.follows_manual("sudo nfsrdma doctor --module", status=1),
                   "FAULT module: this kernel enforces signatures", "is not enrolled",
                   f"mokutil --import {certificate}")

    def check_command_is_installed(self) -> None:
        check_says(self.types("cd /; nfsrdma --version"), f"nfsrdma {version()}")
        check_says(self.types("sudo systemctl is-enabled nfsrdma-paths && "
                              "sudo systemctl is-active nfsrdma-paths"), "enabled active")
        check_says(self.types("man nfsrdma"), "NFSRDMA(8)", "doctor")
        offered = self.types("""
            . /usr/share/bash-completion/bash_completion; _completion_loader nfsrdma
            COMP_WORDS=(nfsrdma doc) COMP_CWORD=1; _nfsrdma nfsrdma doc nfsrdma
            echo "${COMPREPLY[@]}" """)
        check(offered.split() == ["doctor"], f"the completion of 'doc' is {offered}")

    def check_paths_last(self, series: str) -> None:
        """Over a reload of the unit, one of the module, and a boot. Ours must be loaded."""
        def reload() -> str:
            return self.follows_manual("sudo systemctl reload nfsrdma-paths", "nfsrdma paths")

        def check_in_force() -> None:
            check_says(self.host.run("cat /proc/net/rpcrdma/paths"),
                       f"local={self.host.address} remote={self.peer.address} state=up")

        check_says(reload(), "No paths are in force")
        self.host.run(f"mkdir -p /etc/nfsrdma; printf '[server %s]\\npaths = %s %s\\n' "
                      f"{self.peer.address} {self.host.address} {self.peer.address} >{PATHS_FILE}")
        check_says(reload(), self.host.address)
        self.switches()
        check_in_force()

        self.reboots(series)
        self.check_data_moves("ours")
        check_in_force()
        applied, mounting = (
            self.host.number(f"systemctl show --value -p {moment}TimestampMonotonic {unit}")
            for moment, unit in (("ActiveEnter", "nfsrdma-paths"), ("InactiveExit", "mnt.mount")))
        check(0 < applied <= mounting, f"the unit was done at {applied}, the mount at {mounting}")

        self.host.run(f"echo 'hold = soon' >>{PATHS_FILE}")
        self.types("sudo systemctl reload nfsrdma-paths", 1)
        check_in_force()
        self.host.run("rm -r /etc/nfsrdma")
        check_says(reload(), "No paths are in force")

    def check_sysctls_last(self) -> None:
        """The very mount that loads the module must have them. Ours must be loaded."""
        self.follows_manual(f"echo sunrpc.rdma_slot_table_entries=256 | sudo tee {SYSCTLS_FILE}")
        self.unloads()
        self.types("sudo mount /mnt && sudo systemctl start nfs-server")
        check_says(self.host.run("grep role=client /proc/net/rpcrdma/connections"),
                   "set_credits=256")
        check_says(self.follows_manual("nfsrdma settings"), "rdma_slot_table_entries = 256")
        self.host.run(f"rm {SYSCTLS_FILE}")

    def check_nothing_is_left(self, dkms_moved_stock: bool = False) -> None:
        left = self.host.run(f"mkdir -p /usr/lib/depmod.d; {INSTALLED_FILES}")
        check(not left, f"left behind:\n{left}")
        for release in self.host.run("ls /lib/modules").split():
            stock = self.host.run(f"modinfo -k {release} -n rpcrdma").strip()
            check_says(self.host.run(f"modinfo -F intree {stock}"), "Y")
            check(dkms_moved_stock or "/kernel/net/sunrpc/" in stock, f"stock is now {stock}")
            left = self.host.run(f"find /lib/modules/{release}/ {OUR_NAMES} ! -samefile {stock}")
            check(not left, f"left behind:\n{left}")
