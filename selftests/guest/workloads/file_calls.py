#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Makes the system calls that its input names, each in a thread of its own.

A line is NUMBER FUNCTION ARGUMENT...; its answer is NUMBER OUTCOME RESULT, where OUTCOME is "ok",
"killed" or the name of an errno. Bytes are in hex.
"""

import errno
import mmap
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import Optional

# Buffers start just before the end of a page, with this on both sides.
GUARD = b"\x5a" * (mmap.PAGESIZE - 3)

victims: dict[str, int] = {}
output = threading.Lock()


def shell(*words: str) -> None:
    if os.system(f"exec </dev/null >&2; {' '.join(words)}") != 0:
        raise OSError(errno.ENOEXEC, "the command failed")


def statfs(path: str) -> None:
    os.statvfs(path)


def read(path: str, offset: str, length: str) -> bytes:
    memory = mmap.mmap(-1, 2 * len(GUARD) + int(length), flags=mmap.MAP_PRIVATE)
    start, end = len(GUARD), len(GUARD) + int(length)
    memory[:start] = memory[end:] = GUARD
    with open(os.open(path, os.O_RDONLY | os.O_DIRECT), "rb", buffering=0) as file:
        count = os.preadv(file.fileno(), [memoryview(memory)[start:end]], int(offset))
    if memory[:start] != GUARD or memory[end:] != GUARD:
        raise OSError(errno.EFAULT, "bytes landed outside the buffer")
    return memory[start:start + count]


def write(path: str, data: str) -> None:
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_DIRECT), "wb", buffering=0) as file:
        file.write(bytes.fromhex(data))


def listdir(path: str) -> bytes:
    directory = os.open(path, os.O_RDONLY)
    try:
        os.posix_fadvise(directory, 0, 0, os.POSIX_FADV_DONTNEED)
        return " ".join(sorted(os.listdir(directory))).encode()
    finally:
        os.close(directory)


def readlink(path: str) -> bytes:
    return os.readlink(path.encode())


def symlink(path: str, target: str) -> None:
    os.symlink(bytes.fromhex(target), path)


def getxattr(path: str, name: str) -> bytes:
    return os.getxattr(path, name)


def setxattr(path: str, name: str, value: str) -> None:
    os.setxattr(path, name, bytes.fromhex(value))


def kill(number: str) -> None:
    with output:
        os.kill(victims[number], signal.SIGKILL)


FUNCTIONS: tuple[Callable[..., Optional[bytes]], ...] = (
    shell, statfs, read, write, listdir, readlink, symlink, getxattr, setxattr, kill)


def call(name: str, *arguments: str) -> Optional[bytes]:
    return next(function for function in FUNCTIONS if function.__name__ == name)(*arguments)


def call_as_victim(number: str, *words: str) -> str:
    """In a process of its own, for kill()."""
    with output:
        victims[number] = os.fork()
    if victims[number] == 0:
        try:
            call(*words)
        finally:
            os._exit(0)
    return "killed" if os.WIFSIGNALED(os.waitpid(victims[number], 0)[1]) else "ok"


def perform(number: str, *words: str) -> None:
    outcome, result = "ok", None
    try:
        if words[0] == "victim":
            outcome = call_as_victim(number, *words[1:])
        else:
            result = call(*words)
    except OSError as error:
        outcome = errno.errorcode[error.errno]
    with output:
        print(number, outcome, (result or b"").hex(), flush=True)


if __name__ == "__main__":
    for line in sys.stdin:
        threading.Thread(target=perform, args=line.split()).start()
