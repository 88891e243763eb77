# SPDX-License-Identifier: GPL-2.0-only
"""Would this kernel reject a module for its signature?"""

import contextlib
import re
from pathlib import Path
from typing import Optional

from ..system import Unavailable, read
from .finding import Finding, fault

# The certificates that the machine's owner has enrolled.
OWNER_KEYS = Path("/sys/firmware/efi/mok-variables/MokListRT")
UNTIL_THEN = "Until then no mount or nfsd can load rpcrdma; uninstall it to use the kernel's own."


def _enforced() -> bool:
    lockdown = re.search(r"\[(integrity|confidentiality)]", read("/sys/kernel/security/lockdown"))
    return bool(lockdown) or read("/sys/module/module/parameters/sig_enforce") == "Y"


def _trusted(signer: str, serial: str) -> bool:
    keys = read("/proc/keys")
    if " asymmetri " not in keys:
        raise Unavailable("only root can see whether the kernel trusts the key of rpcrdma")
    # Each key of DKMS has the same name, so one from an earlier installation must not count.
    with contextlib.suppress(OSError, ValueError):
        enrolled = OWNER_KEYS.read_bytes()
        if signer.encode() in enrolled and bytes.fromhex(serial.replace(":", "")) not in enrolled:
            return False
    return f"{signer}: " in keys


def rejection(module: dict[str, str]) -> Optional[Finding]:
    """module is what modinfo says of it."""
    if module.get("intree") == "Y" or not _enforced():
        return None
    rejects = f"this kernel enforces signatures, and rejects {module['filename']}"
    signer = module.get("signer")
    if not signer:
        return fault(f"{rejects}: it is not signed",
                     "Install openssl, and then rpcrdma again, so that DKMS signs it. "
                     + UNTIL_THEN)
    if _trusted(signer, module.get("sig_key", "")):
        return None
    return fault(f"{rejects}: the key '{signer}' is not enrolled",
                 "Run 'mokutil --import /var/lib/dkms/mok.pub', reboot, and choose 'Enroll MOK' "
                 "at the console. " + UNTIL_THEN)
