# SPDX-License-Identifier: GPL-2.0-only
"""Ways to hurt a pair, and to see what that does."""

import contextlib
import itertools
import json
from collections.abc import Iterator, Sequence

from lib import mountstats
from lib.errors import check, wait_until
from lib.host import TOOLS, Host, Job

from .case import SCRATCH, SYSCTLS, TRANSPORTS, Case

NETEM = "dev eth0 root netem limit 100000"
_ledgers = itertools.count()


class Load:
    def __init__(self, case: Case, job: Job, point: str) -> None:
        self._case = case
        self._job = job
        self._point = point

    def wait_for_progress(self, timeout: float = 60) -> None:
        def done() -> int:
            self._job.check_running()
            return mountstats.read(self._case.client, self._point).operations["WRITE"]

        start = done()
        wait_until(lambda: done() > start + 4, "the writers to make progress", timeout)


@contextlib.contextmanager
def writing(case: Case, writers: int = 4, points: Sequence[str] = ()) -> Iterator[Load]:
    """Writers that must see no error. Afterwards the server's own files must hold every byte.
    They can share out other mount points than the usual one."""
    name = f"ledger{next(_ledgers)}"
    points = points or [case.pair.mount_point]
    below = case.on_client.removeprefix(case.pair.mount_point)
    directories = [f"{point}{below}/{name}" for point in points]
    case.server.run(f"mkdir -m 777 {case.on_server}/{name}")
    job = case.client.start(
        f"{TOOLS}/ledger.py write {':'.join(directories)} {writers} {SCRATCH}/{name}.stop")
    load = Load(case, job, points[0])
    load.wait_for_progress()
    yield load
    load.wait_for_progress()
    case.client.run(f"touch {SCRATCH}/{name}.stop")
    counts = job.wait()
    check(len(json.loads(counts)) == writers, f"the writers reported {counts}")
    case.server.run(f"{TOOLS}/ledger.py audit {case.on_server}/{name}", 300, counts.encode())
    case.client.run(f"rm -r {directories[0]}")


@contextlib.contextmanager
def setting(host: Host, path: str, value: int) -> Iterator[None]:
    before = host.run(f"cat {path}; echo {value} >{path}").strip()
    yield
    host.run(f"echo {before} >{path}")


def prepare_for_loss(case: Case) -> None:
    """Before the mount: adding a qdisc refuses some packets, which ends a soft-RoCE connection."""
    case.pair.on_both(lambda host: host.run(f"tc qdisc replace {NETEM} loss 0%"))


@contextlib.contextmanager
def packet_loss(case: Case, percent: int) -> Iterator[None]:
    """In both directions. Taking a link down instead would break soft-RoCE for good."""
    case.pair.on_both(lambda host: host.run(f"tc qdisc change {NETEM} loss {percent}%"))
    yield
    case.pair.on_both(lambda host: host.run(f"tc qdisc change {NETEM} loss 0%"))


@contextlib.contextmanager
def black_hole(case: Case, address: str) -> Iterator[None]:
    """The client's packets to this one address of the server reach nobody."""
    case.client.run(f"ip neigh replace {address} dev eth0 lladdr 02:00:00:00:00:01 nud permanent")
    yield
    case.client.run(f"ip neigh delete {address} dev eth0")


def connects(case: Case) -> int:
    return case.stats().transport["connect_count"]


def force_disconnect(case: Case) -> None:
    """Writing a transport's address in sysfs closes its connection."""
    case.client.run(f"echo {case.server.address} | tee {TRANSPORTS}/dstaddr")


def timed(host: Host, command: str, timeout: float = 120, before: str = "") -> float:
    """By the host's own clock, so without the time that ssh takes. The same shell first runs the
    commands in before, which must print nothing."""
    times = host.run(
        f"{before}\necho $EPOCHREALTIME; {{ {command}\n}} >&2; echo $EPOCHREALTIME", timeout)
    start, end = map(float, times.split())
    return end - start


def time_to_traffic(case: Case, host: Host, trigger: str = "", preparation: str = "") -> float:
    """From the end of the trigger, which may call nap, until this end of the mount next receives a
    message. Starting a program takes long under emulation, so the shell does all the watching."""
    counter, pattern = ((f"{SYSCTLS}/svc_rdma/rdma_stat_recv", "^()([0-9]+)") if host is case.server
                        else ("/proc/self/mountstats", "xprt:\trdma( [0-9]+){6} ([0-9]+)"))
    return timed(host, "while count; [ $now = $seen ]; do nap; done", before=f"""
        exec {{silence}}<> <(:)
        nap() {{ read -t 0.01 -u $silence || :; }}
        pattern='{pattern}'
        count() {{ [[ $(<{counter}) =~ $pattern ]] || exit; now=${{BASH_REMATCH[2]}}; }}
        {preparation}
        count
        seen=$now
        {trigger}""")


def check_deadline(case: Case, what: str, seconds: float, limit: float) -> None:
    """Binds in the soak, on Debian's kernel. The simulator checks the same on a clock of its own,
    which depends on neither a busy host nor KASAN."""
    case.note(f"{what}: {seconds:.2f} s")
    check(case.debug or case.short or seconds <= limit,
          f"{what} took {seconds:.2f} s, not {limit} s at most")


def check_no_stall(case: Case, what: str, seconds: float, limit: float) -> None:
    """Always binds. For limits that are far above what the work takes, even on a busy host."""
    case.note(f"{what}: {seconds:.2f} s")
    check(seconds <= limit, f"{what} took {seconds:.2f} s, not {limit} s at most")


def module_objects(host: Host) -> list[str]:
    listing = host.run("for kind in qp cq mr pd; do rdma resource show $kind; done")
    return [line for line in listing.splitlines() if "[rpcrdma]" in line]


def wait_until_released(case: Case) -> None:
    wait_until(lambda: not any(case.pair.on_both(module_objects)),
               "the last connection's RDMA objects to go", 20)


def remove_device(case: Case, host: Host, circumstances: str) -> None:
    """Needs prepare_for_loss(). The other host is muted meanwhile: ib_core's ib_mad_port_close()
    frees a queue pair that the handler of a late connect request still uses."""
    other = case.client if host is case.server else case.server
    other.run(f"tc qdisc change {NETEM} loss 100%")
    seconds = timed(host, "rdma link delete rxe0")
    other.run(f"tc qdisc change {NETEM} loss 0%")
    check_deadline(case, f"removing the {host.name}'s device {circumstances}", seconds, 5)


def add_device(case: Case, host: Host) -> None:
    """Under load. The clock starts when sysfs shows the device, before the module hears of it."""
    seconds = time_to_traffic(case, host, """
        rdma link add rxe0 type rxe netdev eth0 || kill $$ &
        until [ -e /sys/class/infiniband/rxe0 ]; do nap; done""")
    check_deadline(case, f"resuming on the {host.name}'s new device", seconds, 2)
