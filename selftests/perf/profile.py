# SPDX-License-Identifier: GPL-2.0-only
"""Where the instructions of small, deep I/O go, by sampling in one guest."""

import re
from collections import Counter

from guest.pair import PAIRINGS, Pair
from lib.errors import check
from lib.host import TOOLS

from . import guests, work
from .report import Report
from .work import WORKS, Work

PROFILED = [one for one in WORKS if one.depth == 16]
# The first pattern that matches "function [module]" claims a sample.
OWNERS = {
    "Soft-RoCE and its checksum": r"\[(rdma_rxe|ib_core|\w*crc32\w*)\]|crc32|crypto_shash",
    "The transport, with its copies": r"\[rpcrdma\]",
    "sunrpc, NFS and nfsd": r"\[(sunrpc|nfs\w*|auth_rpcgss)\]",
    "Scheduler, work queues and locks": r"spin_|_raw_|task_switch|queue_work|worker|one_work",
    "Page and slab allocators": r"alloc|free|slab|rmqueue|release_pages|folios_put",
    "fio": r"^0x0$",
    "The rest of the kernel": r"",
}


def _steady(samples: list[str]) -> list[str]:
    """Without fio's start and end, during which nfsd rests."""
    served = [index for index, sample in enumerate(samples) if sample.startswith("nfsd\t")]
    check(len(served) > 1000, f"only {len(served)} of {len(samples)} samples are of nfsd")
    return samples[served[len(served) // 50]:served[-len(served) // 50]]


def _profile(pair: Pair, one: Work) -> dict[str, float]:
    """Shares out the instructions of a run without the sampler, whose interrupts cost some."""
    with work.mounted(pair, one, "3"):
        total = work.run(pair, one, one.operations).thousands_of_instructions
        pair.client.run(f"insmod {TOOLS}/rpcrdma_sampler.ko")
        work.run(pair, one, 3 * one.operations)
        samples = _steady(
            pair.client.run("cat /proc/rpcrdma_sampler; rmmod rpcrdma_sampler").splitlines())
    hits = Counter(next(owner for owner, pattern in OWNERS.items()
                        if re.search(pattern, sample.partition("\t")[2])) for sample in samples)
    return {**{owner: total * hits[owner] / len(samples) for owner in OWNERS}, "All": total}


def run(report: Report) -> None:
    profiles = {}
    with guests.running(guests.COUNTING, one_guest=True) as pair, work.data_file(pair):
        for module in ("stock", "ours"):
            pair.load(PAIRINGS[f"{module}/{module}"])
            profiles[module] = [_profile(pair, one) for one in PROFILED]
    report.table("Thousands of instructions for each operation, by where they run: stock / ours.",
                 ["Code", *(one.name for one in PROFILED)],
                 ([owner, *(f"{stock[owner]:.1f} / {ours[owner]:.1f}"
                            for stock, ours in zip(*profiles.values()))]
                  for owner in (*OWNERS, "All")))
