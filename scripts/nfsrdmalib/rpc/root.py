# SPDX-License-Identifier: GPL-2.0-only
"""What a client gets of an export. MOUNT and both versions of NFS use the same numbers."""

from dataclasses import dataclass
from typing import ClassVar

from ..system import Unavailable
from .client import NEEDS_KERBEROS
from .errors import BadReply, Refused

_RIGHTS = ("read", "lookup", "modify", "extend", "delete")
_REFUSALS = {1: "not permitted", 2: "no such export or directory", 13: "permission denied",
             20: "not a directory", 70: "stale file handle", 10001: "bad file handle"}
_OBSTACLES = {10008: "the server is busy", 10013: "the server is in its grace period",
              10016: NEEDS_KERBEROS, 10019: "the export is a referral to another server",
              10029: "the export's path has a symbolic link"}


@dataclass(frozen=True)
class Root:
    ALL_RIGHTS: ClassVar[int] = (1 << len(_RIGHTS)) - 1

    handle: bytes
    # As ACCESS gives them. They differ if one address has ro or root_squash, and another has not.
    rights: int

    @property
    def named_rights(self) -> list[str]:
        return [name for bit, name in enumerate(_RIGHTS) if self.rights >> bit & 1]


def check_status(status: int, operation: str) -> None:
    if status in _REFUSALS:
        raise Refused(f"{_REFUSALS[status]} ({operation})")
    if status in _OBSTACLES:
        raise Unavailable(_OBSTACLES[status])
    if status:
        raise BadReply(f"{operation} failed with status {status}")
