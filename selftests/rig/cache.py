# SPDX-License-Identifier: GPL-2.0-only
"""Kernels, the root file system and module builds, which the shell scripts here make once."""

import functools
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .errors import check

RIG = Path(__file__).resolve().parent
TOP = RIG.parent.parent
SERIES = os.environ.get("KERNEL") or "6.12"
FLAVOURS = ("stock", "debug")


def _make(script: str, *arguments: str | Path) -> Path:
    result = subprocess.run([RIG / script, *arguments], stdout=subprocess.PIPE, text=True)
    check(result.returncode == 0, f"{script} failed; its message is above")
    return Path(result.stdout.strip())


@functools.cache
def rootfs() -> Path:
    return _make("rootfs.sh")


def promtool() -> Path:
    return _make("promtool.sh")


@dataclass(frozen=True)
class Kernel:
    directory: Path

    @property
    def image(self) -> Path:
        return self.directory / "vmlinuz"

    @property
    def headers(self) -> Path:
        return self.directory / "build"

    def boot_files(self) -> Path:
        return _make("boot-files.sh", self.directory)

    def module(self, destination: Path, name: str = "rpcrdma.ko", *variables: str) -> Path:
        """Builds the checkout, and returns a copy of the module that later builds leave alone."""
        _make("build-module.sh", self.directory, destination.resolve(), *variables)
        check((destination / name).exists(), f"the build made no {name}")
        return destination / name


@functools.cache
def kernel(flavour: str) -> Kernel:
    return Kernel(_make(f"{flavour}-kernel.sh", SERIES))
