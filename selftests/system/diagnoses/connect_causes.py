# SPDX-License-Identifier: GPL-2.0-only
"""Each way in which a guest can keep a connection from being made, and what is blamed."""

import contextlib

from guest.pair import RDMA_PORT
from lib.errors import wait_until
from lib.host import TOOLS
from lib.record import connections, install_nfsrdma
from system.support.causes import blames, changed, run_each
from system.support.faults import force_disconnect, writing
from system.support.filters import HANDSHAKES, dropping
from system.support.knobs import device_limits

VERSIONS = ("3",)
PAIRINGS = ("ours/ours",)
# The debug kernel has no filters for traffic.
KERNELS = ("stock",)
NEEDS_KNOBS = True
ELSEWHERE = "203.0.113.1"
# rdma_conn_param has only zeroes, and so allows no RDMA Read.
CONNECT_WITHOUT_READS = """
import ctypes, sys
from nfsrdmalib.rpc import rdma, verbs
library = verbs.library()
connect = library.rdma_connect
library.rdma_connect = lambda endpoint, _: connect(endpoint, ctypes.create_string_buffer(32))
verbs.library = lambda: library
with rdma.connected(None, sys.argv[1], int(sys.argv[2])):
    pass
"""


def failing_mount(case, server=""):
    return f"! {case.pair.mount_command('4.2', 'clientaddr=0.0.0.0', server)}"


@contextlib.contextmanager
def attempt_under_way(case, host, state):
    mount = case.client.start(failing_mount(case))
    wait_until(lambda: any(line["state"] == state for line in connections(host, host.name)),
               f"the {host.name} to be {state}")
    yield
    mount.wait()


def test_routes_that_refuse(case):
    for kind in ("unreachable", "blackhole", "prohibit", "throw"):
        with (changed(case.client, f"ip route add {kind} {ELSEWHERE}", f"ip route del {ELSEWHERE}"),
              blames(case.client, "no_route", "ip route")):
            case.client.run(failing_mount(case, ELSEWHERE))


def test_router_is_down(case):
    with (changed(case.client, f"ip route add {ELSEWHERE} via 192.0.2.99",
                  f"ip route del {ELSEWHERE}"), blames(case.client, "no_neighbour", "its router")):
        case.client.run(failing_mount(case, ELSEWHERE))


def test_mtu_too_small_for_roce(case):
    with (changed(case.client, "ip link set eth0 mtu 351", "ip link set eth0 mtu 9000"),
          blames(case.client, "no_path", "MTU is at least 352")):
        case.client.run(failing_mount(case))


def test_firewall(case):
    """Under a mount, since a client gives up early only on a server that it knows."""
    with case.mounted(may_reconnect=True), writing(case, 1) as load:
        with dropping(case.server, HANDSHAKES), blames(case.client, "no_answer", "firewall"):
            force_disconnect(case)
        load.wait_for_progress()
        with dropping(case.client, HANDSHAKES), blames(case.server, "rejected", "given up waiting"):
            force_disconnect(case)


def test_mac_changes_during_the_handshake(case):
    entry = f"{case.server.address} dev eth0"
    with (dropping(case.server, HANDSHAKES), blames(case.client, "unreachable", "MAC address"),
          changed(case.client, ":", f"ip neigh del {entry}"),
          attempt_under_way(case, case.client, "connecting")):
        case.client.run(f"ip neigh replace {entry} lladdr 02:00:00:00:00:01 nud permanent")


def test_acceptance_does_not_arrive(case):
    with (dropping(case.client, HANDSHAKES), blames(case.server, "unreachable", "the link"),
          blames(case.client, "no_answer", "a route back")):
        case.client.run(failing_mount(case))
    # The server may give up first. It then takes the client's last try for a new request, and
    # would keep that for another 70 s.
    case.reload()


def test_unsuitable_device(case):
    with (device_limits(case.client, max_region_pages=1),
          blames(case.client, "unsuitable_device", "limits are too low")):
        case.client.run(failing_mount(case))
    with (device_limits(case.server, max_queue_depth=1),
          blames(case.server, "unsuitable_device", "limits are too low"),
          blames(case.client, "rejected", "its own log")):
        case.client.run(failing_mount(case))


def test_client_allows_no_reads(case):
    install_nfsrdma(case.client)
    with blames(case.server, "no_rdma_reads", "allows no RDMA Reads"):
        case.client.run(f"cd {TOOLS}; ! python3 - {case.server.address} {RDMA_PORT}",
                        stdin=CONNECT_WITHOUT_READS.encode())


def run(case):
    case.reload()
    return run_each(case, globals())
