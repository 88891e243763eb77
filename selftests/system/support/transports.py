# SPDX-License-Identifier: GPL-2.0-only
"""The client's transports as an admin sees them, in sysfs."""

from lib.errors import check, wait_until
from lib.record import connections

from .case import TRANSPORTS, Case

# With more than one, the send lock always has a taker.
WAITING = 3
_PATIENCE_SECONDS = 60


def transport_to(case: Case, address: str) -> str:
    """Its directory."""
    return case.client.run(f"dirname $(grep -lxF {address} {TRANSPORTS}/dstaddr)").strip()


def wait_for_rpcs(case: Case, transport: str) -> None:
    """By our module's record: sysfs says nothing of a transport that is not connected."""
    def under_way() -> int:
        return sum(int(line["rpcs_waiting"]) + int(line["credits_used"])
                   for line in connections(case.client, "client")
                   if transport.endswith(f"/xprt-{line['xprt']}-rdma"))

    wait_until(lambda: under_way() >= WAITING, f"RPCs to wait on {transport}")


def timed_write(case: Case, path: str, value: str) -> tuple[float, float]:
    """Returns its start and its end, by the client's clock."""
    output, status = case.client.attempt(
        f"timeout -s KILL {_PATIENCE_SECONDS} bash -ec "
        f"'echo $EPOCHREALTIME; echo {value} >{path}; echo $EPOCHREALTIME'")
    check(status == 0, f"writing {value} to {path} failed, or hung for {_PATIENCE_SECONDS} s: "
                       f"status {status}\n{output}")
    start, end = map(float, output.split())
    return start, end
