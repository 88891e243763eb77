# SPDX-License-Identifier: GPL-2.0-only
"""A host that belongs to the user. It has a past, and other work to do."""

import contextlib
import shlex
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from guest.qemu import DIES_WITH_US
from lib.errors import Failure, check, wait_until
from lib.host import Host
from lib.trace import INSTANCE

# ssh takes the first value of an option, so the user's come between these two.
_FIXED = ["-o", "BatchMode=yes", "-o", "ControlPersist=no"]
_DEFAULTS = ["-o", "ConnectTimeout=30", "-o", "ServerAliveInterval=30", "-o", "LogLevel=ERROR"]


class RemoteHost(Host):
    def __init__(self, name: str, destination: Sequence[str], temporary: str) -> None:
        """Each command has temporary as its TMPDIR, which also marks its processes as ours."""
        super().__init__(name, "", destination, Path.cwd())
        self.temporary = temporary
        self._last_old_line = ""

    def ssh(self, command: str, terminal: bool = False) -> list[str]:
        return super().ssh(f'exec env TMPDIR={self.temporary} LC_ALL=C PATH="$PATH:/usr/sbin:/sbin"'
                           f" bash --norc -c {shlex.quote(command)}", terminal)

    def ssh_host_name(self) -> str:
        settings = subprocess.run(["ssh", "-G", *self._destination], stdout=subprocess.PIPE,
                                  stdin=subprocess.DEVNULL, text=True, check=True).stdout
        return next(line.split()[1] for line in settings.splitlines()
                    if line.startswith("hostname "))

    def succeeds(self, command: str) -> bool:
        return self.run(f"if {{ {command}; }} &>/dev/null; then echo yes; fi") == "yes\n"

    def forget_kernel_log(self) -> None:
        self._last_old_line = "".join(super().kernel_log()[-1:])

    def kernel_log(self) -> list[str]:
        lines = super().kernel_log()
        old = [number for number, line in enumerate(lines, 1) if line == self._last_old_line]
        return lines[max(old, default=0):]

    def kill_our_processes(self) -> None:
        """They outlive the ssh that started them."""
        find = f"grep -lszxF TMPDIR={self.temporary} /proc/[0-9]*/environ | cut -d/ -f3"
        script = f"while ours=$({find}); [[ $ours ]]; do kill -KILL $ours; sleep 0.1; done"
        self.run(f"exec env -u TMPDIR bash --norc -c {shlex.quote(script)}")

    def end_our_trace(self) -> None:
        self.run(f"[ ! -d {INSTANCE} ] || rmdir {INSTANCE}")


@contextlib.contextmanager
def connected(name: str, destination: str, options: Sequence[str],
              temporary: str) -> Iterator[RemoteHost]:
    """Every command shares one connection."""
    check(destination and not destination.startswith("-"),
          f"the {name} must be an ssh destination, not '{destination}'")
    with tempfile.TemporaryDirectory(prefix="rpcrdma-ssh-") as directory:
        control, log = Path(directory, "control"), Path(directory, "log")
        arguments = ["-S", str(control), *_FIXED, *options, *_DEFAULTS, destination]
        with log.open("w") as errors:
            # In a session of its own, so that Ctrl-C leaves it for the cleaning up.
            master = subprocess.Popen(
                [*DIES_WITH_US, "ssh", "-N", "-o", "ControlMaster=yes", *arguments],
                stdin=subprocess.DEVNULL, stdout=errors, stderr=errors, start_new_session=True)
        try:
            wait_until(lambda: control.exists() or master.poll() is not None,
                       f"ssh to reach the {name}, {destination}", 120)
            if master.poll() is not None:
                raise Failure(f"ssh cannot reach the {name}, {destination}, without a prompt:\n"
                              f"{log.read_text().strip()}")
            yield RemoteHost(name, ["-o", "ControlMaster=no", *arguments], temporary)
        finally:
            master.terminate()
            master.wait()
