# SPDX-License-Identifier: GPL-2.0-only
"""Runs the KUnit suites in one guest on the debug kernel."""

import re
import tempfile
import textwrap
from pathlib import Path

from guest.pair import booted, guests_in
from lib import cache
from lib.errors import check
from lib.host import TOOLS
from lib.kernel_log import check_no_warning, post_mortem_on_failure
from lib.ktap import Tally

MODULE = "rpcrdma_kunit.ko"
TIMEOUT = 600
_RESULT = re.compile(r"^( *)(ok|not ok) \d+(.*)$", re.MULTILINE)


def count_cases(ktap: str) -> Tally:
    """Counts the innermost results, and a suite that failed although none of its cases did."""
    tally = Tally()
    previous_depth = 0
    for indent, verdict, rest in _RESULT.findall(ktap):
        innermost = len(indent) >= previous_depth
        previous_depth = len(indent)
        if verdict == "not ok":
            tally["failed"] += innermost or not tally["failed"]
        elif innermost:
            tally["skipped" if "# SKIP" in rest else "passed"] += 1
    return tally


def _as_subtest(report: str, number: int) -> str:
    """Each suite's report in debugfs is a whole document, in which it is test 1 of 1."""
    body, verdicts = re.subn(r"^(ok|not ok) 1 ", rf"\1 {number} ",
                             report.removeprefix("KTAP version 1\n1..1\n"), flags=re.MULTILINE)
    check(verdicts == 1, f"a suite's report has no verdict:\n{report}")
    return body


def run(logs: Path) -> Tally:
    directory = Path(tempfile.mkdtemp(prefix="kunit-", dir=logs))
    kernel = cache.kernel("debug")
    module = kernel.module(directory, MODULE, "RPCRDMA_KUNIT=1")
    _, guest = guests_in(directory)
    with booted(kernel, guest), post_mortem_on_failure(guest):
        guest.send(module)
        guest.run(f"""
            modprobe -a sunrpc rdma_cm $(modinfo -F depends {TOOLS}/{MODULE} | tr , ' ')
            insmod {TOOLS}/{MODULE}""", TIMEOUT)
        suites = guest.run("ls /sys/kernel/debug/kunit").split()
        check(suites, f"{MODULE} has no suite")
        reports = [_as_subtest(guest.run(f"cat /sys/kernel/debug/kunit/{suite}/results"), number)
                   for number, suite in enumerate(suites, 1)]
        header = f"KTAP version 1\n# Subtest: kunit\n1..{len(suites)}\n"
        print(textwrap.indent(header + "".join(reports), "    "), end="", flush=True)
        guest.run(f"rmmod {MODULE}")
        check_no_warning(guest)
    return sum(map(count_cases, reports), Tally())
