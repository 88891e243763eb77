# SPDX-License-Identifier: GPL-2.0-only
"""Is the right rpcrdma module loaded, and if none is, can one be?"""

import contextlib
import re
from collections.abc import Iterator

from ..record import loaded_module
from ..system import Unavailable, ask, read
from .finding import Finding, fault, ok, warning

SWAP = ("Unmount what uses RDMA and stop the NFS server, then run 'modprobe -r rpcrdma' and "
        "'modprobe rpcrdma'; or reboot.")


def _modinfo(field: str, module: str = "rpcrdma") -> str:
    """Of the file that modprobe would load."""
    try:
        return ask("modinfo", "-F", field, module).strip()
    except Unavailable:
        return ""


def _kernel_log() -> str:
    with contextlib.suppress(Unavailable):
        return ask("dmesg")
    return ""


def _signature_problem() -> str | None:
    enforced = (read("/sys/module/module/parameters/sig_enforce") == "Y"
                or re.search(r"\[(integrity|confidentiality)]", read("/sys/kernel/security/lockdown")))
    signer = _modinfo("signer")
    keys = read("/proc/keys")
    if not enforced or _modinfo("intree") == "Y":
        return None
    if not signer:
        return "it is not signed"
    # Only root sees the kernel's keys.
    if ("asymmetri" in keys and f" {signer}: " not in keys
            or "module with unavailable key is rejected" in _kernel_log()):
        return f"the kernel does not trust the key '{signer}'"
    return None


def _why_unloadable() -> Finding | None:
    if problem := _signature_problem():
        return fault(f"this kernel enforces signatures and rejects rpcrdma: {problem}",
                     "Enrol the machine's key: run 'mokutil --import /var/lib/dkms/mok.pub', "
                     "reboot, and confirm at the console. DKMS signs what it builds with that key.")
    if symbol := re.search(r"rpcrdma: (?:disagrees about version of|Unknown) symbol ((?:ib|rdma)_\w+)",
                           _kernel_log()):
        core = _modinfo("filename", "ib_core") or "the kernel"
        return fault(f"rpcrdma was built for another RDMA stack than {core}: the symbol "
                     f"{symbol[1]} does not match",
                     "With a vendor's stack (MLNX_OFED or DOCA), build rpcrdma against its headers "
                     "with RDMA_DIR=, or use the vendor's own NFS/RDMA package, or remove that stack.")
    return None


def check() -> Iterator[Finding]:
    loaded = loaded_module()
    file = _modinfo("filename")
    version = _modinfo("version")

    if loaded.kind == "none":
        if not file:
            yield fault("no rpcrdma module is loaded or installed for this kernel",
                        "Install rpcrdma-dkms and this kernel's headers; 'dkms status' shows the build.")
        else:
            yield _why_unloadable() or ok(f"{file} is not loaded yet; a mount or nfsd will load it")
    elif version and loaded.version != version:
        yield warning(f"{loaded}, although rpcrdma {version} is installed", SWAP)
        if problem := _why_unloadable():
            yield problem
    else:
        yield ok(str(loaded))
