# SPDX-License-Identifier: GPL-2.0-only
"""sandbox.py ROOT SCRIPT ARGUMENT...: runs nfsrdma on the host that a SampleHost has put in ROOT.

The kernel's files come from there, time passes only in sleep(), and no packet is sent. Only
if the sample has mock servers does time pass, and are they reached, on the loopback interface.
"""

import atexit
import errno
import gc
import importlib
import io
import itertools
import json
import os
import runpy
import shutil
import socket
import sys
import threading
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

REDIRECTED = ("/proc/", "/sys/", "/run/", "/var/", "/etc/dkms/", "/etc/nfsrdma/", "/etc/pki/")
# The exit status when the command sleeps, and the sample has no later state.
END_OF_TIME = 99
# Below the ephemeral ports.
RESERVED_OFFSET = 20000


def redirect_files(root: Path) -> None:
    def redirected(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(path: Any, *arguments: Any, **options: Any) -> Any:
            if isinstance(path, (str, Path)):
                name = str(path)
                if f"{name}/".startswith(REDIRECTED) and not name.startswith(str(root)):
                    path = f"{root}{name}"
            return function(path, *arguments, **options)

        return call

    for name in ("stat", "lstat", "access", "listdir", "scandir", "readlink"):
        patch.object(os, name, redirected(getattr(os, name))).start()
    patch.object(io, "open", redirected(io.open)).start()


def replace_clock(root: Path) -> None:
    sleeps = itertools.count(1)
    now = 0.0

    def sleep(seconds: float) -> None:
        nonlocal now
        now += seconds
        with (root / "sleeps").open("a") as log:
            print(seconds, file=log)
        later = root / f"after-sleep-{next(sleeps)}"
        if not later.exists():
            sys.exit(END_OF_TIME)
        shutil.copytree(later, root, dirs_exist_ok=True)

    # subprocess sleeps while it waits for a program.
    patch("subprocess.time", SimpleNamespace(sleep=time.sleep)).start()
    patch("time.sleep", sleep).start()
    patch("time.monotonic", lambda: now).start()


def fail_table_writes(root: Path, number: int) -> None:
    real_open = io.open

    class Unfinished(io.BytesIO):
        def write(self, _: Any) -> int:
            raise OSError(number, os.strerror(number))

    def refusing(path: Any, mode: str = "r", *arguments: Any, **options: Any) -> Any:
        if "w" in mode and str(path).startswith(f"{root}/proc/net/rpcrdma/"):
            if number == errno.EINPROGRESS:
                return Unfinished()
            raise OSError(number, os.strerror(number))
        return real_open(path, mode, *arguments, **options)

    patch.object(io, "open", refusing).start()


def connect_to_mocks(network: dict[str, Any]) -> None:
    """A well-known port leads to a mock's, and anything else is refused."""
    class Socket(socket.socket):
        def connect(self, address: Any) -> None:
            if not (port := network["mocks"].get(f"{address[0]}:{address[1]}")):
                raise OSError(errno.ECONNREFUSED, os.strerror(errno.ECONNREFUSED))
            super().connect((address[0], port))

        def bind(self, address: Any) -> None:
            if not network["is_root"] and 0 < address[1] < 1024:
                raise OSError(errno.EACCES, os.strerror(errno.EACCES))
            # Whoever runs the tests, a reserved port becomes one that the mocks know as such.
            super().bind((address[0] or "127.0.0.1", address[1] and address[1] + RESERVED_OFFSET))

    patch("socket.socket", Socket).start()
    patch("nfsrdmalib.rpc.rdma.CONNECT_SECONDS", 1).start()


def replace_network(network: dict[str, Any]) -> None:
    def getaddrinfo(name: str, port: None) -> list[tuple[Any, ...]]:
        if name not in network["names"]:
            raise socket.gaierror(name)
        return [(0, 0, 0, "", (network["names"][name], 0))]

    def rdma_connect(server: str, port: int) -> int:
        return int(network["listeners"].get(f"{server}:{port}", errno.ECONNREFUSED))

    patch("socket.getaddrinfo", getaddrinfo).start()
    if not network["waits_for_counters"]:
        patch("nfsrdmalib.doctor.counters.LEAST_SECONDS", 0).start()
    patch("nfsrdmalib.doctor.probes.rdma_connect", rdma_connect).start()
    patch("nfsrdmalib.doctor.probes.echo_passes_whole",
          lambda server, size, source: size <= network["largest_echo_from"].get(
              source and source[0], network["largest_echo"])).start()
    runpy.run_path(str(Path(__file__).with_name("doctor_probes.py")), run_name="__main__")


def replace_reverse_lookups(names: dict[str, Any]) -> None:
    def gethostbyaddr(address: str) -> tuple[str, list[str], list[str]]:
        if address not in names:
            raise socket.herror(address)
        if names[address] is None:
            threading.Event().wait()
        return names[address], [], [address]

    patch("socket.gethostbyaddr", gethostbyaddr).start()


def meter(report: Path) -> None:
    """The lines of Python that run, and the heap's peak, are the same on a busy machine."""
    lines = 0

    def count(*_: Any) -> Any:
        nonlocal lines
        lines += 1
        return count

    importlib.import_module("nfsrdmalib.cli")
    atexit.register(lambda: report.write_text(json.dumps(
        {"lines": lines, "bytes": tracemalloc.get_traced_memory()[1]})))
    # The moment of a collection depends on what ran before, even on cached bytecode. Without any,
    # garbage counts too, and the peak is an upper bound.
    gc.disable()
    tracemalloc.start()
    sys.settrace(count)


def main() -> None:
    root, script = Path(sys.argv[1]), Path(sys.argv[2])
    sys.argv = sys.argv[2:]
    sys.path[0] = str(script.parent)
    network = json.loads((root / "network.json").read_text())
    if network["mocks"]:
        connect_to_mocks(network)
    else:
        replace_network(network)
        replace_clock(root)
    if network["table_error"]:
        fail_table_writes(root, network["table_error"])
    replace_reverse_lookups(json.loads((root / "reverse.json").read_text()))
    if (root / "cost.json").exists():
        meter(root / "cost.json")
    redirect_files(root)
    runpy.run_path(str(script), run_name="__main__")


if __name__ == "__main__":
    main()
