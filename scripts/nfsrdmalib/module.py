# SPDX-License-Identifier: GPL-2.0-only
"""Which rpcrdma module is loaded."""

from pathlib import Path
from typing import NamedTuple, Optional

from .system import read

MODULE = Path("/sys/module/rpcrdma")
RECORD = Path("/proc/net/rpcrdma")


class Module(NamedTuple):
    kind: str  # "out-of-tree", "in-tree" or "none"
    version: Optional[str]

    @property
    def keeps_record(self) -> bool:
        return self.kind == "out-of-tree"

    def __str__(self) -> str:
        if self.kind == "none":
            return "no rpcrdma module is loaded"
        if self.kind == "in-tree":
            return "the kernel's own rpcrdma module is loaded"
        return f"rpcrdma {self.version} (out of tree) is loaded"


def loaded_module() -> Module:
    if RECORD.exists():
        return Module("out-of-tree", read(MODULE / "version"))
    return Module("in-tree" if Path("/proc/sys/sunrpc/svc_rdma").exists() else "none", None)
