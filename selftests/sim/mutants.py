#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""mutants.py BUILD SEEDS MAKE...: plants one bug at a time in a copy of a finished build.

Fails unless one of the first SEEDS seeds catches each.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from rig.errors import run_command
from rig.mutation import Edit


class Mutant(NamedTuple):
    kind: str
    bug: str
    file: str
    good: str
    bad: str

    def text(self, build: Path) -> str:
        return Edit(self.file, self.good, self.bad).text(build, self.bug)


MUTANTS = (
    Mutant("arithmetic", "a payload's padding stays in the inline stream",
           "core/proto/call_plan.cpp",
           "{plan.readable.end() + pad, call.tail - pad}", "{plan.readable.end(), call.tail}"),
    Mutant("arithmetic", "the head of a Reply keeps its estimated length",
           "xprtrdma/call.cpp", "request.set_reply_head(position);", ""),
    Mutant("shape", "the inline bytes between two Read chunks are misplaced",
           "core/proto/read_layout.cpp", "run_end = item.base_offset;", ""),
    Mutant("shape", "a Reply chunk that is 4 bytes too small is used",
           "core/proto/reply_plan.cpp", "> call.reply->length()", "> call.reply->length() + 4"),
    Mutant("trust", "a Write length beyond the offer is believed",
           "core/proto/call_plan.cpp", " || used.length > ours.length", ""),
    Mutant("trust", "Read segments may total a word more than the page array",
           "svcrdma/receive.cpp",
           "(request.header, max_message_)", "(request.header, max_message_ + 4)"),
    Mutant("credits", "the old connection's credits are spent on the new one",
           "xprtrdma/requester.cpp", "flight.window = {};", "(void)flight;"),
    Mutant("credits", "a credit that returns during a stall wakes nobody",
           "xprtrdma/client.cpp", "progress_.read() != progress", "progress_.read() < progress"),
    Mutant("teardown", "a failed allocation leaves a pool's count raised",
           "include/rpcrdma/core/pool.hpp", "else\n\t\t\t\tstock.in_use--;", ""),
    Mutant("teardown", "a server that dies after acknowledging Calls goes unnoticed",
           "xprtrdma/client.cpp", "connection_.probe();", "{}"),
    Mutant("lifetime", "a Send's buffer is reused before its completion",
           "core/send_queue.cpp", "operation.last_id_ > id)", "operation.last_id_ > id + 1)"),
    Mutant("lifetime", "nfsd's pages are not held until their RDMA Writes complete",
           "svcrdma/push.cpp", "mapping_.add_and_hold(", "mapping_.add("),
    Mutant("address", "the address given to the peer is masked",
           "core/memory_region.cpp",
           "region_.length, region_.address}", "region_.length, region_.address & ~0xfffULL}"),
)


def check_that_all_apply(build: Path) -> None:
    for mutant in MUTANTS:
        mutant.text(build)


def first_failure(build: Path, seeds: str) -> str | None:
    """The seed that fails and its complaint."""
    result = subprocess.run([build / "sim", "1", seeds], capture_output=True, text=True)
    if result.returncode == 0:
        return None
    seed = re.search(r"^seed \d+", result.stderr, re.MULTILINE)
    complaint = re.search(r"(?:FAIL.*?|Sanitizer|runtime error): (.*)", result.stderr)
    if not seed or not complaint:
        sys.exit(f"error: the simulator ended without a finding:\n{result.stderr}")
    return f"{seed[0]}: {complaint[1]}"


def catch(mutant: Mutant, build: Path, seeds: str, make: list[str]) -> str | None:
    with tempfile.TemporaryDirectory() as scratch:
        # It follows the links to the sources and keeps the times, so make has little to do.
        copy = Path(shutil.copytree(build, Path(scratch) / "build"))
        (copy / mutant.file).write_text(mutant.text(copy))
        made = subprocess.run(make, cwd=copy, capture_output=True, text=True)
        if made.returncode != 0:
            sys.exit(f"error: the mutant '{mutant.bug}' no longer compiles:\n{made.stderr}")
        return first_failure(copy, seeds)


def main() -> int:
    build, seeds, make = Path(sys.argv[1]), sys.argv[2], sys.argv[3:]
    caught = 0
    check_that_all_apply(build)
    if failure := first_failure(build, seeds):
        sys.exit(f"error: the simulator fails without any mutant, at {failure}")
    for mutant in MUTANTS:
        failure = catch(mutant, build, seeds, make)
        caught += failure is not None
        print(f"{mutant.kind}: {mutant.bug}\n    {failure or 'NOT CAUGHT'}", flush=True)
    print(f"{caught} of {len(MUTANTS)} mutants were caught")
    return 0 if caught == len(MUTANTS) else 1


if __name__ == "__main__":
    run_command(main)
