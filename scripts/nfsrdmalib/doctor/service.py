# SPDX-License-Identifier: GPL-2.0-only
"""Whether a peer that can be connected to also answers, how fast, and for which export."""

import statistics
from collections.abc import Iterator

from .. import record
from ..module import loaded_module
from ..output import size
from ..paths import address
from . import probes
from .finding import Finding, fault, ok, skipped, warning
from .target import Target

# Far beyond any RDMA network within one site.
SLOW_SECONDS = 0.02
SLOW_ADVICE = ("Every RPC waits that long. Compare 'ping': if that is as slow, look at the route "
               "and the switches' queues, and otherwise at the load on both hosts.")


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.{2 if seconds < 0.01 else 0}f} ms"


def _failure(server: str, trial: probes.Trial) -> Finding:
    if trial.small and trial.failed_large:
        return fault(f"small RPCs pass to {server}, but a Call of {size(probes.LARGE_BYTES)} does "
                     f"not: {trial.problem}",
                     "That is an MTU mismatch, heavy packet loss, or a server without memory for "
                     "transfers. Give both hosts and every switch between them the same MTU, and "
                     "see 'nfsrdma events' on the server.")
    if trial.was_acknowledged:
        return fault(f"{server} takes a NULL Call, but nfsd does not answer it: {trial.problem}",
                     "Run 'nfsrdma doctor' on the server, whose threads may all be busy or stuck.")
    return fault(f"{server} accepts a connection, but a NULL Call does not pass: {trial.problem}",
                 "Check for packet loss, and for a firewall or switch that treats RDMA's data "
                 "otherwise than its connect requests. See 'nfsrdma events' on the server.")


def check_calls(target: Target) -> Iterator[Finding]:
    server = target.address
    trial = probes.null_calls(server, target.port)
    if trial.small:
        # The least, since a busy host delays only some.
        fabric = min(trial.fabric)
        times = (f"the round-trip time of a NULL Call to {server} is "
                 f"{_milliseconds(statistics.median(trial.small))} (the longest of "
                 f"{len(trial.small)}: {_milliseconds(max(trial.small))}), of which the fabric "
                 f"takes at least {_milliseconds(fabric)}")
        # A trial that failed may have just the first Call, which is slow anywhere.
        is_slow = fabric >= SLOW_SECONDS and not trial.problem
        yield warning(times, SLOW_ADVICE) if is_slow else ok(times)
    if trial.problem:
        yield _failure(server, trial)
    elif trial.large:
        yield ok(f"a Call of {size(probes.LARGE_BYTES)} in a Read chunk passes to {server} in "
                 f"{_milliseconds(statistics.median(trial.large))}")
    else:
        yield skipped(f"{server} takes no NULL Call in a Read chunk, so large ones are not tried")


def check_export(target: Target) -> Iterator[Finding]:
    """An export can be missing in one version, or have another path there."""
    name = f"{target.export} of {target.address}"
    problems = {}
    for version in (4, 3):
        problem = probes.export_problem(target.address, target.port, target.export, version)
        if not problem:
            yield ok(f"{name} is open to this host with NFSv{version}")
            return
        problems[version] = problem
    said = "; ".join(f"with NFSv{version}, {problem.text.removeprefix(f'{target.export}: ')}"
                     for version, problem in problems.items())
    if all(problem.level == "fault" for problem in problems.values()):
        yield fault(f"{name} is not open to this host: {said}",
                    "Compare the path and this host's address with 'exportfs -v' on the server.")
    else:
        yield skipped(f"{name} could not be checked: {said}")


def check_round_trips() -> Iterator[Finding]:
    """A server cannot send Calls, but it has probed the clients that were quiet."""
    lines = record.connections() if loaded_module().keeps_record else []
    probed = [line for line in lines if line["role"] == "server" and line.get("round_trip_us")]
    if probed:
        slowest = max(probed, key=lambda line: int(line["round_trip_us"]))
        seconds = slowest["round_trip_us"] / 1e6
        message = ("the longest round-trip time of a client's last probe is "
                   f"{_milliseconds(seconds)}, to {address.bare(slowest['peer'])}")
        yield warning(message, SLOW_ADVICE) if seconds >= SLOW_SECONDS else ok(message)
