# SPDX-License-Identifier: GPL-2.0-only
"""make deb for Ubuntu 22.04, with Debian 11's packaging tools standing in for its own."""

from pathlib import Path

from build.commands import execute, output_of
from lib import cache
from lib.errors import check

# What Ubuntu 22.04 has. It has no dh-dkms.
UBUNTU = {"dkms": "2.8.7-2ubuntu2", "g++": "4:11.2.0-1ubuntu1", "g++-12": "12.3.0-1ubuntu1~22.04",
          "openssl": "3.0.2-0ubuntu1", "python3": "3.10.6-1~22.04", "kmod": "29-1ubuntu1",
          "iproute2": "5.15.0-1ubuntu2", "librdmacm1": "39.0-1", "ibverbs-providers": "39.0-1",
          "procps": "2:3.3.17-6ubuntu2"}


def run(directory: Path) -> None:
    (directory / "toolchain").symlink_to(
        cache.entry("toolchain.sh", "bullseye", "build-essential,debhelper"))
    clone = directory / "clone"
    output_of("rsync", "-a", "--exclude=.git", "--exclude=dist", f"{cache.TOP}/", clone)
    output_of(cache.SCRIPTS / "with-toolchain.sh", directory, "make", "-C", clone, "deb")

    packages = sorted(clone.glob("dist/*.deb"))
    check(len(packages) == 2, f"make deb made {packages}")
    installed = UBUNTU | {"nfsrdma": output_of("dpkg-deb", "-f", packages[0], "Version").strip()}
    (directory / "status").write_text("".join(
        f"Package: {name}\nStatus: install ok installed\nArchitecture: amd64\n"
        f"Version: {version}\n\n" for name, version in installed.items()))
    for package in packages:
        for field in ("Depends", "Recommends"):
            wanted = output_of("dpkg-deb", "-f", package, field).strip()
            status, said = execute("dpkg-checkbuilddeps", f"--admindir={directory}", "-I", "-d",
                                   wanted, clone / "debian/control")
            check(wanted and status == 0, f"{package.name}: {field}: {wanted}\n{said}")
