# SPDX-License-Identifier: GPL-2.0-only
"""Instructions for the whole path, in one guest that is both client and server."""

from collections.abc import Sequence

from rig.pair import PAIRINGS

from . import guests, work
from .work import Work

# By NFS version, transport and work: thousands for each operation.
Instructions = dict[str, dict[str, dict[str, float]]]


def measure(works: Sequence[Work], versions: Sequence[str]) -> Instructions:
    results: Instructions = {version: {} for version in versions}
    with guests.running(guests.COUNTING, one_guest=True) as pair, work.data_file(pair):
        for transport, module in (("stock", "stock"), ("ours", "ours"), ("tcp", "ours")):
            pair.load(PAIRINGS[f"{module}/{module}"])
            for version in versions[:1] if transport == "tcp" else versions:
                row = results[version][transport] = {}
                for one in works:
                    with work.mounted(pair, one, version, transport == "tcp"):
                        row[one.name] = 1e6 / work.run(pair, one, one.operations).per_second
                    print(f"# NFSv{version}, {transport}, {one.name}: {row[one.name]:.1f}",
                          flush=True)
    return results
