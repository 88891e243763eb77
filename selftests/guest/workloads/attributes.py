#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Extended attributes and NFSv4 ACLs, asked for with buffers of many sizes.

make DIRECTORY: creates the files. ask DIRECTORY small|ample: prints the result of each question.
Each question has a file of its own, so that no cache answers it.
"""

import ctypes
import errno
import hashlib
import json
import os
import random
import struct
import sys
from collections.abc import Iterator

VALUES = (0, 1, 4095, 4097, 8001, 20001, 65536)
NAMES = (1, 30, 250)
ACL_ENTRIES = (1, 250, 1000)
AMPLE = 65536
BUFFERS = {"small": (1, 128, 5000), "ample": (0, AMPLE)}
libc = ctypes.CDLL(None, use_errno=True)


def files(buffers: tuple[int, ...]) -> Iterator[tuple[str, str, int, int]]:
    for kind, counts in (("value", VALUES), ("names", NAMES), ("acl", ACL_ENTRIES)):
        for count in counts:
            for buffer in buffers:
                yield f"{kind}-{count}-{buffer}", kind, count, buffer


def posix_acl(users: int) -> bytes:
    entries = [(1, 6, -1), *((2, 4, 1000 + user) for user in range(users)),
               (4, 4, -1), (16, 4, -1), (32, 4, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def make() -> None:
    for name, kind, count, _ in files(sum(BUFFERS.values(), ())):
        open(name, "w").close()
        if kind == "value":
            os.setxattr(name, "user.value", random.Random(count).randbytes(count))
        elif kind == "acl":
            os.setxattr(name, "system.posix_acl_access", posix_acl(count))
        else:
            for number in range(count):
                os.setxattr(name, f"user.{number:0240}", b"")


def ask(name: str, kind: str, size: int) -> str:
    buffer = ctypes.create_string_buffer(size) if size else None
    if kind == "names":
        length = libc.listxattr(name.encode(), buffer, size)
    else:
        attribute = b"user.value" if kind == "value" else b"system.nfs4_acl"
        length = libc.getxattr(name.encode(), attribute, buffer, size)
    if length < 0:
        return errno.errorcode[ctypes.get_errno()]
    return f"{length} {hashlib.sha256(buffer.raw[:length] if buffer else b'').hexdigest()[:12]}"


if __name__ == "__main__":
    os.chdir(sys.argv[2])
    if sys.argv[1] == "make":
        make()
    else:
        print(json.dumps({name: ask(name, kind, size)
                          for name, kind, _, size in files(BUFFERS[sys.argv[3]])}))
