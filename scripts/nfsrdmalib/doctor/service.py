# SPDX-License-Identifier: GPL-2.0-only
"""Whether a peer that can be connected to also answers, and for which export."""

from collections.abc import Iterator

from ..output import size
from . import delay, path, probes
from .fabric import Evidence
from .finding import Finding, fault, ok, skipped
from .target import Target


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


def check_calls(target: Target, evidence: Evidence) -> Iterator[Finding]:
    server = target.address
    trial = probes.null_calls(server, target.port)
    if trial.problem and (trial.failed_large or not trial.was_acknowledged):
        evidence.note_failure(server, "rpc")
    elif trial.problem or trial.large:
        evidence.note_pass(server)
    if trial.small:
        yield delay.of_small_calls(server, trial, path.port_to(server)[1].is_iwarp)
    if trial.problem:
        yield _failure(server, trial)
    elif trial.large:
        yield delay.of_large_calls(server, trial)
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
