# SPDX-License-Identifier: GPL-2.0-only
"""A machine on which we run commands as root, over ssh."""

import io
import subprocess
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .errors import Failure, check

# For the shell to expand: on a host that is not our guest, each run has its own TMPDIR.
TEMPORARY = "${TMPDIR:-/tmp}"
TOOLS = f"{TEMPORARY}/rpcrdma-tests"
TIMEOUT = 120


class Job:
    """A shell command that has been started on a host."""

    def __init__(self, host: "Host", command: str, stdin: bytes = b"") -> None:
        self._label = f"{host.name}: {command.strip()}"
        # Files rather than pipes: a job whose output nobody reads yet must not block.
        self._stdout = tempfile.TemporaryFile()
        self._stderr = tempfile.TemporaryFile()
        with tempfile.TemporaryFile() as source:
            source.write(stdin)
            source.seek(0)
            self._process = subprocess.Popen(
                host.ssh(f"set -eo pipefail\n{command}"), cwd=host.directory,
                stdin=source, stdout=self._stdout, stderr=self._stderr)

    def check_running(self) -> None:
        if self._process.poll() is not None:
            raise Failure(f"{self._label}\nended too soon\n{self.wait()}")

    def wait(self, timeout: float = TIMEOUT) -> str:
        """Returns the standard output; anything but exit status 0 in time is a failure."""
        try:
            status = self._process.wait(timeout)
            problem = f"exit status {status}" if status else None
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
            problem = f"still running after {timeout:g} s"
        with self._stdout, self._stderr:
            self._stdout.seek(0)
            self._stderr.seek(0)
            output = self._stdout.read().decode(errors="replace")
            errors = self._stderr.read().decode(errors="replace")
        if problem:
            raise Failure(f"{self._label}\n{problem}\n{output[-4000:]}{errors[-4000:]}".rstrip())
        return output


class Host:
    def __init__(self, name: str, address: str, destination: Sequence[str],
                 directory: Path) -> None:
        """address is the one that NFS uses; destination is ssh's arguments, run in directory."""
        self.name = name
        self.address = address
        self.directory = directory
        self._destination = list(destination)

    def ssh(self, command: str, terminal: bool = False) -> list[str]:
        return ["ssh", "-t" if terminal else "-T", *self._destination, command]

    def start(self, command: str) -> Job:
        return Job(self, command)

    def run(self, command: str, timeout: float = TIMEOUT, stdin: bytes = b"") -> str:
        return Job(self, command, stdin).wait(timeout)

    def attempt(self, command: str, timeout: float = TIMEOUT,
                stdin: bytes = b"") -> tuple[str, int]:
        """Both outputs of a simple command, and its exit status."""
        printed = self.run(f"{command} 2>&1 && echo :0 || echo :$?", timeout, stdin)
        output, _, status = printed.rpartition(":")
        return output, int(status)

    def number(self, command: str) -> int:
        output = self.run(command).strip()
        check(output.isdigit(), f"{self.name}: {command}\nprinted {output!r}, not a number")
        return int(output)

    def send(self, *paths: Path, to: str = TOOLS) -> None:
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w", format=tarfile.GNU_FORMAT) as tar:
            for path in paths:
                tar.add(path, path.name)
        self.run(f"mkdir -p {to}; tar -x --touch --no-same-owner -C {to}",
                 stdin=archive.getvalue())

    def kernel_log(self) -> list[str]:
        """The lines that the tests answer for."""
        return self.run("dmesg").splitlines()

    def post_mortem(self) -> str:
        return "\n".join(self.kernel_log()[-300:])
