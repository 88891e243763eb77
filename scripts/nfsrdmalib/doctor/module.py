# SPDX-License-Identifier: GPL-2.0-only
"""Is the installed rpcrdma module loaded, and if not, can it be?"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Optional

from ..module import MODULE, loaded_module
from ..system import ask, modinfo, read
from . import signature
from .finding import Finding, fault, ok, warning

DKMS_TREE = Path("/var/lib/dkms/rpcrdma")
SWITCH = ("Mounts carry on with the loaded one until the next boot. To switch now, unmount what "
          "uses RDMA, stop nfs-server, run 'rmmod rpcrdma', and start both again.")
WRONG_SYMBOL = re.compile(
    r"rpcrdma: (?:disagrees about version of|Unknown) symbol (_*(?:ib|rdma)_\w+)")


def _other_stack() -> Optional[Finding]:
    """Only the kernel's log tells, and only after an attempt to load the module."""
    symbols = sorted(set(WRONG_SYMBOL.findall(ask("dmesg"))))
    if not symbols:
        return None
    files = (modinfo(name).get("filename", "") for name in ("ib_core", "rdma_cm"))
    stack = " and ".join(file for file in files if file and "/kernel/" not in file)
    return fault(f"rpcrdma did not load, as it was built for another RDMA stack than "
                 f"{stack or 'the loaded one'}: the symbol {symbols[0]} does not match",
                 "With a vendor's stack (MLNX_OFED or DOCA), build rpcrdma with RDMA_DIR= as "
                 "install.md shows, or use the vendor's NFS/RDMA package, or remove that stack. "
                 "Then run 'modprobe rpcrdma'.")


def _not_built() -> Iterator[Finding]:
    release = os.uname().release
    for source in DKMS_TREE.glob("*/source"):
        version = source.parent.name
        yield warning(f"DKMS has rpcrdma {version}, but has not installed it for Linux {release}",
                      f"With this kernel's headers in place, 'dkms install rpcrdma/{version}' "
                      "does that, or says why it cannot.")


def check() -> Iterator[Finding]:
    loaded, file = loaded_module(), modinfo("rpcrdma")
    # The kernel's own module has no version.
    version = file.get("version")
    if not version:
        yield from _not_built()
    superseded = version and (loaded.version, read(MODULE / "srcversion")) != (
        version, file.get("srcversion", ""))

    if loaded.kind != "none" and not superseded:
        yield ok(str(loaded))
    elif not file:
        yield fault("no rpcrdma module is loaded, and none is installed for this kernel",
                    "Install the kernel's RDMA modules, or rpcrdma.")
    elif rejection := signature.rejection(file):
        yield rejection
    elif loaded.kind != "none":
        yield warning(f"{loaded}, not the installed {file['filename']} ({version})", SWITCH)
    else:
        yield _other_stack() or ok(
            f"{file['filename']} is not loaded yet; a mount or nfsd will load it")
