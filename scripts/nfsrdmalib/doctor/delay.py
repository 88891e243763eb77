# SPDX-License-Identifier: GPL-2.0-only
"""Whether the times of Calls and of probes are too long, and whose they are."""

import statistics
from collections.abc import Iterator

from .. import peers, record
from ..module import loaded_module
from ..output import size
from . import probes
from .finding import Finding, ok, skipped, warning
from .target import Scope

# Far beyond any RDMA network within one site.
FABRIC_SECONDS = 0.02
# A NULL Call needs no storage, but a busy host may be slow to run a thread.
NFSD_SECONDS = 0.5
# Too long even for a single Call.
LONGEST_SECONDS = 3
FABRIC_ADVICE = ("Compare 'ping': if that is as slow, look at the route and the switches' queues, "
                 "and otherwise at the load on both hosts.")
NFSD_ADVICE = ("A NULL Call waits only for a thread. Run 'nfsrdma doctor' and 'nfsrdma top' on the "
               "server, whose threads may be too few, or held up by the storage.")


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.{2 if seconds < 0.01 else 0}f} ms"


def of_small_calls(server: str, trial: probes.Trial, is_iwarp: bool) -> Finding:
    """The fabric is judged by the least time, since a busy host delays only some."""
    times = (f"the round-trip time of a NULL Call to {server} is "
             f"{_milliseconds(statistics.median(trial.small))} (the longest of "
             f"{len(trial.small)}: {_milliseconds(max(trial.small))})")
    if not is_iwarp:
        times += f", of which the fabric takes at least {_milliseconds(min(trial.fabric))}"
    # A trial that failed may have just the first Call, which is slow anywhere.
    if trial.problem:
        return ok(times)
    fabric = trial.small if is_iwarp else trial.fabric
    if min(fabric) >= FABRIC_SECONDS or max(fabric) >= LONGEST_SECONDS:
        return warning(times, ("On iWARP the fabric's share cannot be told from nfsd's. "
                               if is_iwarp else "") + FABRIC_ADVICE)
    rest = [whole - part for whole, part in zip(trial.small, fabric)]
    if statistics.median(rest) >= NFSD_SECONDS or max(rest) >= LONGEST_SECONDS:
        return warning(f"nfsd is slow to answer: {times}", NFSD_ADVICE)
    return ok(times)


def of_large_calls(server: str, trial: probes.Trial) -> Finding:
    seconds = statistics.median(trial.large)
    message = (f"a Call of {size(probes.LARGE_BYTES)} in a Read chunk passes to {server} in "
               f"{_milliseconds(seconds)}")
    if seconds >= LONGEST_SECONDS:
        return warning(message, "Check for packet loss, and run 'nfsrdma doctor' on the server, "
                                "where Calls may wait for memory or for a thread.")
    return ok(message)


def check_round_trips(scope: Scope) -> Iterator[Finding]:
    """A server cannot send Calls, but it has probed the clients that were quiet."""
    lines = [line for line in (record.connections() if loaded_module().keeps_record else [])
             if line["role"] == "server" and record.is_established(line) and scope.covers(line)]
    if probed := [line for line in lines if line.get("round_trip_us")]:
        slowest = max(probed, key=lambda line: int(line["round_trip_us"]))
        seconds = slowest["round_trip_us"] / 1e6
        message = ("the longest round-trip time of a client's last probe is "
                   f"{_milliseconds(seconds)}, to {peers.host_of(slowest)}")
        yield warning(message, FABRIC_ADVICE) if seconds >= FABRIC_SECONDS else ok(message)
    elif lines:
        reason = ("no client has been quiet for long enough to be probed"
                  if any(line.get("probes") for line in lines)
                  else "the clients cannot be probed, as on iWARP")
        yield skipped(f"the round-trip time is not known: {reason}",
                      "'nfsrdma doctor' on a client measures it.")
