# SPDX-License-Identifier: GPL-2.0-only
"""Is an rpcrdma module loaded, or can one be?"""

from collections.abc import Iterator

from ..record import loaded_module
from ..system import Unavailable, ask
from .finding import Finding, fault, ok


def check() -> Iterator[Finding]:
    loaded = loaded_module()
    if loaded.kind != "none":
        yield ok(str(loaded))
        return
    try:
        file = ask("modinfo", "-F", "filename", "rpcrdma").strip()
    except Unavailable as reason:
        if "not found" not in str(reason):
            raise
        yield fault("no rpcrdma module is loaded, and none is installed for this kernel",
                    "Install the kernel's RDMA modules, or build rpcrdma and load it.")
    else:
        yield ok(f"{file} is not loaded yet; a mount or nfsd will load it")
