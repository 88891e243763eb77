# SPDX-License-Identifier: GPL-2.0-only
"""The sweep of sizes and offsets is right against Ganesha, which miscounts the pad of odd data."""

from lib.errors import check
from system.io.sweep import plan
from system.support import ganesha
from system.support.extents import MIB, before_the_end, lay_out, read, transfer

PAIRINGS = ganesha.PAIRINGS
# Their Replies are inline, and end off a word boundary.
SMALL_READS = ("small", True, before_the_end(lay_out([1, 3, 5, 701, 703])))
# A read to the end of a file asks for more, so this is one READ of 1 MiB. With its wrong pad the
# result takes two buffers, and Ganesha has only one for each segment of the Write chunk.
LARGE_READ = ("large", True, [(0, MIB - 1, 0)])
# If Ganesha crashes, the reader gets an error and does not wait for good.
OPTIONS = "soft,timeo=300,retrans=1"


def is_stored_wrongly(case, direct, size):
    """From any client, Ganesha stores what follows the data of an inline WRITE, if that is as long
    as the data. It is the pad, and after a buffered write on NFSv4 a GETATTR of 16 bytes."""
    last_write = size % MIB
    following = -last_write % 4 + (0 if direct or case.version == "3" else 16)
    return 0 < last_write <= following


def run(case):
    both_ways, only_read = [], []
    for name, direct, extents in plan(case, ganesha.INLINE_THRESHOLD):
        spoiled = [extent for extent in extents if is_stored_wrongly(case, direct, extent[1])]
        if spoiled:
            only_read.append((f"{name}-unwritten", direct, spoiled))
        if sound := [extent for extent in extents if extent not in spoiled]:
            both_ways.append((name, direct, sound))
    case.note(f"{sum(len(extents) for _, _, extents in both_ways)} extents, each read and written")
    with ganesha.serving(case) as case, case.mounted(OPTIONS):
        options = case.stats().options
        check({f"rsize={MIB}", f"wsize={MIB}"} <= set(options), f"mounted with {options}")
        read(case, [SMALL_READS, LARGE_READ, *only_read])
        transfer(case, both_ways)
        transport = case.stats().transport
        for field in ("read_segments", "write_segments", "total_rdma_rep"):
            check(transport[field] > 0, f"the client's {field} is 0: {transport}")
