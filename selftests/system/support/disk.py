# SPDX-License-Identifier: GPL-2.0-only
"""An export on a slow disk, which can also be frozen. The usual tmpfs is never slow."""

import contextlib
from collections.abc import Iterator

from .case import Case
from .faults import timed

DEVICE = "/dev/nullb0"
# One request of up to 256 KiB at a time, and 20 ms for each.
_NULL_BLK = ("gb=1 memory_backed=1 irqmode=2 completion_nsec=20000000 hw_queue_depth=1 "
             "max_sectors=512")


@contextlib.contextmanager
def slow_export(case: Case) -> Iterator[None]:
    """Before the mount. The export is an empty ext4 that writes through to a disk of 12 MiB/s.
    The disk is in the server's memory, and takes a page for each block that is first written."""
    export = case.pair.export
    case.server.run(f"""
        modprobe null_blk {_NULL_BLK}
        mke2fs -q -t ext4 -b 4096 -N 1024 -O ^has_journal,^resize_inode -E nodiscard {DEVICE}
        mount -o sync,noatime,noinit_itable {DEVICE} {export}
        mkdir {case.on_server}
        exportfs -f""")
    yield
    # nfsd lets go of its exports and its open files in the background.
    case.server.run(f"""
        until exportfs -f; umount {export}; do sleep 0.2; done
        exportfs -f
        rmmod null_blk""")


def fill(case: Case, path: str, mib: int) -> float:
    """Writes a file of zeros on the server, and returns the disk's rate in MiB/s."""
    return mib / timed(case.server, f"dd if=/dev/zero of={path} bs=4M count={mib // 4} "
                                    "oflag=direct status=none")


@contextlib.contextmanager
def frozen_export(case: Case) -> Iterator[None]:
    """Within slow_export(). Each nfsd thread that would change something waits until the end."""
    case.server.run(f"fsfreeze --freeze {case.pair.export}")
    yield
    case.server.run(f"fsfreeze --unfreeze {case.pair.export}")


def stuck_threads(case: Case) -> int:
    return case.server.run("ps -o state= -C nfsd").split().count("D")
