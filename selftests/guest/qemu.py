# SPDX-License-Identifier: GPL-2.0-only
"""A host that is a QEMU guest of ours. Its only network is one or two sockets to its peer."""

import contextlib
import json
import os
import re
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from guest.adapter.device import Adapter, Engine
from guest.counter.plugin import Plugin
from lib import cache
from lib.errors import Failure, Skip, check, wait_until
from lib.host import Host

BOOT_TIMEOUT = 300
# Whatever ends the runner, even SIGKILL, ends these too.
DIES_WITH_US = ["setpriv", "--pdeathsig", "KILL"]
# Guessed frames and registers, with which a few blocked tasks would crowd out the rest of a log.
STACK_NOISE = re.compile(r"\] ( \? |R(SP|AX|DX|BP|10|13): )")


class Machine(NamedTuple):
    cpus: int = 2
    memory_mib: int = 1536
    # Its clock advances 1 ns for each instruction. That needs emulation and one CPU.
    # With an adapter, it also runs in lockstep with its peer, and has a Plugin.
    counts_instructions: bool = False
    boot_options: str = ""
    # In place of soft-RoCE. Both guests of a pair have one, or neither.
    adapter: Adapter | None = None
    # Ethernet ports. Only the first starts with an address and an RDMA device.
    ports: int = 1


def _accelerator(machine: Machine) -> list[str]:
    # PCLMUL speeds up soft-RoCE's checksum; RDRAND saves sshd a wait for entropy.
    cpu = "qemu64,+pclmulqdq,+ssse3,+sse4.1,+sse4.2,+rdrand"
    if machine.counts_instructions:
        return ["-accel", "tcg", "-cpu", cpu, "-icount", "shift=0"]
    flags = Path("/proc/cpuinfo").read_text()
    if re.search(r"\b(vmx|svm)\b", flags) and os.access("/dev/kvm", os.R_OK | os.W_OK):
        return ["-accel", "kvm", "-cpu", "host"]
    # QEMU 7.2 can leave an operand in EFLAGS after CMPXCHG16B, and the guest then double-faults.
    return ["-accel", "tcg", "-cpu", f"{cpu},-cx16"]


class Guest(Host):
    """Its sockets and logs are in directory, through which other processes can reach it too."""

    def __init__(self, name: str, address: str, directory: Path, machine: Machine) -> None:
        # Every command shares one connection. Socket paths are relative, as they must be short.
        super().__init__(name, address,
                         ["-F", "/dev/null", "-S", f"./{name}.ssh", "-o", "ProxyCommand=false",
                          "-o", "LogLevel=ERROR", f"root@{name}"], directory)
        self.console = directory / f"{name}.console"
        self.machine = machine
        self.engine: Engine | None = None
        self._processes: list[subprocess.Popen[bytes]] = []

    def _spawn(self, command: list[str], *files: int) -> None:
        with self.console.open("ab") as log:
            self._processes.append(subprocess.Popen(
                DIES_WITH_US + command, cwd=self.directory, stdin=subprocess.PIPE, stdout=log,
                stderr=log, pass_fds=files, start_new_session=True))

    def _boot_arguments(self, kernel: cache.Kernel) -> list[str]:
        boot, machine = kernel.boot_files(), self.machine
        adapter = machine.adapter or Adapter()
        options = ("console=ttyS0 quiet panic=-1 oops=panic sysrq_always_enabled log_buf_len=4M "
                   "printk.devkmsg=on no_timer_check tsc=reliable mitigations=off maxcpus=1 "
                   f"rig_name={self.name} rig_address={self.address} {machine.boot_options} "
                   + " ".join(adapter.boot_options())
                   + ("" if adapter.dma_debug else " dma_debug=off"))
        return ["-no-reboot",
                "-kernel", str(kernel.image), "-initrd", f"{boot}/initramfs", "-append", options,
                "-drive", f"file={cache.rootfs()},format=raw,if=virtio,snapshot=on",
                "-drive", f"file={boot}/modules.img,format=raw,if=virtio,readonly=on"]

    def _port_arguments(self, links: Sequence[socket.socket]) -> Iterator[str]:
        for port, link in enumerate(links):
            mac = f"52:{0x54 + port:x}:" + socket.inet_aton(self.address).hex(":")
            yield from ("-netdev", f"stream,id=link{port},addr.type=fd,addr.str={link.fileno()}",
                        "-device",
                        f"virtio-net-pci,netdev=link{port},mac={mac},host_mtu=9000,romfile=")

    def power_on(self, kernel: cache.Kernel, links: Sequence[socket.socket],
                 engine: Engine | None) -> None:
        machine, self.engine = self.machine, engine
        slot = engine.slots[self.name] if engine else None
        self._monitor, monitor = socket.socketpair()
        with monitor:
            self._spawn([
                "qemu-system-x86_64", "-nodefaults", "-display", "none",
                *_accelerator(machine), "-m", str(machine.memory_mib),
                # An IOMMU must come before the devices behind it.
                *(slot.qemu_arguments() if slot else []),
                # Without ACPI, as on the debug kernel, only one CPU of each socket is found.
                "-smp", f"{machine.cpus},sockets={machine.cpus}", *self._boot_arguments(kernel),
                "-chardev", "stdio,id=console,mux=on,signal=off", "-serial", "chardev:console",
                "-chardev", f"socket,id=monitor,fd={monitor.fileno()}",
                "-mon", "monitor,mode=control",
                "-chardev", f"socket,id=ssh,path={self.name}.port,server=on,wait=off",
                "-device", "virtio-serial-pci", "-device", "virtserialport,chardev=ssh",
                *self._port_arguments(links),
            ], *(link.fileno() for link in links), monitor.fileno(),
                *(slot.qemu_files if slot else ()))
        self._monitor.settimeout(60)
        self._replies = self._monitor.makefile()
        self._tell_qemu("qmp_capabilities")
        self._start_ssh()

    def _start_ssh(self) -> None:
        self._spawn([
            "ssh", "-F", "/dev/null", "-N", "-M", "-S", f"./{self.name}.ssh",
            "-o", f"ProxyCommand=socat - UNIX-CONNECT:{self.name}.port",
            "-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null",
            "-o", "KexAlgorithms=curve25519-sha256", "-o", "BatchMode=yes",
            "-o", "LogLevel=ERROR", f"root@{self.name}"])

    def wait_for_boot(self) -> None:
        def connected() -> bool:
            check(self._processes and all(process.poll() is None for process in self._processes),
                  f"{self.name} did not boot")
            return (self.directory / f"{self.name}.ssh").exists()

        wait_until(connected, f"{self.name} to boot", BOOT_TIMEOUT)
        check(self.number("nproc") == self.machine.cpus, f"a CPU of {self.name} did not start")

    def hang_up(self) -> None:
        """Makes every command fail, those that are running too. post_mortem() still works."""
        self._processes[-1].kill()

    def power_off(self) -> None:
        while self._processes:
            process = self._processes.pop()
            process.kill()
            process.communicate()
        for suffix in ("ssh", "port"):
            (self.directory / f"{self.name}.{suffix}").unlink(missing_ok=True)

    def _tell_qemu(self, command: str, arguments: dict[str, str] | None = None) -> Any:
        request = {"execute": command, "arguments": arguments or {}}
        with contextlib.suppress(ConnectionError):
            self._monitor.sendall(json.dumps(request).encode())
            for line in self._replies:
                reply = json.loads(line)
                check("error" not in reply, f"QEMU refused {command}: {reply}")
                if "return" in reply:
                    return reply["return"]
        raise Failure(f"the QEMU of {self.name} has ended:\n{self._console_tail()}")

    @property
    def plugin(self) -> Plugin:
        assert self.engine and (plugin := self.engine.slots[self.name].plugin)
        return plugin

    def instructions_so_far(self) -> int:
        return int(self._tell_qemu("query-replay")["icount"])

    @contextlib.contextmanager
    def capture(self, pcap: Path) -> Iterator[None]:
        """Records the first link, in both directions."""
        if self.engine:
            raise Skip("the adapter's messages do not cross the link that QEMU captures")
        name = f"capture{time.monotonic_ns()}"
        self._tell_qemu("object-add", {"qom-type": "filter-dump", "id": name, "netdev": "link0",
                                       "file": str(pcap.resolve())})
        yield
        self._tell_qemu("object-del", {"id": name})

    def _console_tail(self) -> str:
        lines = self.console.read_text(errors="replace").splitlines()
        return "\n".join([line for line in lines if not STACK_NOISE.search(line)][-300:])

    def post_mortem(self) -> str:
        """Goes through the serial console, which works when the guest can run no command."""
        keyboard = self._processes[0].stdin if self._processes else None
        if keyboard:
            # Ctrl-A b makes QEMU send a break; the next key is then a SysRq.
            for keys in (b"\x01b", b"w"):
                with contextlib.suppress(BrokenPipeError):
                    os.write(keyboard.fileno(), keys)
                time.sleep(1)
        return self._console_tail()
