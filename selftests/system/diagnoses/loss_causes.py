# SPDX-License-Identifier: GPL-2.0-only
"""Each way in which a host's admin can end a connection that is up, and what is blamed."""

import contextlib

from lib.record import RECORD, Log, connections
from system.support.addresses import remove_address
from system.support.causes import blames, changed, killed_listing, primed, run_each
from system.support.faults import force_disconnect
from system.support.filters import DATA, ROCE, dropping, filtering, prepare_for_filters
from system.support.knobs import KNOBS, device_limits

VERSIONS = ("3",)
PAIRINGS = ("ours/ours",)
# The debug kernel has no filters for traffic.
KERNELS = ("stock",)
NEEDS_KNOBS = True
FLOATING = "192.0.2.12"
SIZE = 20_001


@contextlib.contextmanager
def mounted(case, server=""):
    case.random_file(case.server, f"{case.on_server}/file", SIZE)
    with case.mounted("actimeo=600,nocto", may_reconnect=True, server=server):
        case.client.run(f"stat {case.on_client}/file")
        yield


def transfer(case, kind):
    file = f"{case.on_client}/file"
    operands = (f"if=/dev/zero of={file} oflag=direct conv=notrunc" if kind == "write"
                else f"if={file} iflag=direct of=/dev/null")
    return f"dd {operands} bs={SIZE} count=1 status=none"


def start_transfer(case, kind):
    return case.client.start(transfer(case, kind))


def lowered_mtu(host):
    return changed(host, "ip link set eth0 mtu 1500", "ip link set eth0 mtu 9000")


def test_client_mtu_is_lowered(case):
    log = Log(case.server)
    with mounted(case):
        with lowered_mtu(case.client), blames(case.server, "peer_not_ready", "MTU was lowered"):
            writer = start_transfer(case, "write")
            case.note(log.wait_for("connection lost", "MTU"))
        writer.wait()


def test_server_mtu_is_lowered(case):
    with mounted(case):
        with lowered_mtu(case.server), blames(case.server, "mtu_too_small", "this host's"):
            reader = start_transfer(case, "read")
        reader.wait()


def test_server_address_is_removed(case):
    log, entry = Log(case.server), f"{FLOATING}/24 dev eth0"
    case.server.run(f"ip address add {entry}")
    with mounted(case, FLOATING):
        with (changed(case.server, f"ip address del {entry}", f"ip address add {entry}"),
              blames(case.client, "retries_exhausted", "IP or MAC address")):
            case.note(log.wait_for("connection lost", "was removed from this host"))
            reader = start_transfer(case, "read")
        # The disconnect has most likely cost soft-RoCE its management queue, as it would stock's.
        case.server.run("rdma link delete rxe0; rdma link add rxe0 type rxe netdev eth0")
        reader.wait()
    remove_address(case.server, FLOATING)


def test_server_mac_changes(case):
    log = Log(case.client)
    before = case.server.run("cat /sys/class/net/eth0/address").strip()
    announce = "ip link set eth0 address"
    with mounted(case), changed(case.server, "sysctl -q net.ipv4.conf.eth0.arp_notify=1; "
                                f"{announce} 02:00:00:00:00:02",
                                f"{announce} {before}; sysctl -q net.ipv4.conf.eth0.arp_notify=0"):
        case.note(log.wait_for("connection lost", "the peer's MAC address changed"))
        start_transfer(case, "read").wait()


def test_closed_on_purpose(case):
    with mounted(case):
        with blames(case.client, "closed_locally", "sunrpc wants a new one"):
            force_disconnect(case)
        for host, other in ((case.client, case.server), (case.server, case.client)):
            start_transfer(case, "read").wait()
            line = connections(host, host.name)[-1]
            with blames(host, "closed_by_admin", "an admin"), blames(other, "peer_disconnected"):
                host.run(f"echo {line['id']} >{RECORD}/close")


def test_wrong_key(case):
    with (mounted(case), blames(case.server, "remote_access_error", "not on offer"),
          blames(case.client, "peer_disconnected", "after an error")):
        case.server.run(f"echo 1 >{KNOBS}/corrupt_key")
        start_transfer(case, "read").wait()


def test_own_host_drops_packets(case):
    prepare_for_filters(case.client)
    with mounted(case):
        with (filtering(case.client, f"{ROCE} {DATA} action drop", "egress"),
              blames(case.client, "queue_pair_error", "packet loss")):
            reader = start_transfer(case, "read")
        reader.wait()


def test_kill_while_the_link_is_dead(case):
    """The invalidation waits behind a Send that nobody acknowledges."""
    with device_limits(case.client, hide_driver=1), mounted(case):
        start = killed_listing(case, case.on_client)
        with dropping(case.server, DATA), blames(case.client, "fence_timeout", "the link"):
            start().wait()
        start_transfer(case, "read").wait()


def test_mountd_does_not_answer(case):
    with mounted(case):
        # nfsd can put off only a Call that is small.
        start = primed(case, f"{case.on_client}/file", transfer(case, "write"))
        with case.server_stalled(), blames(case.server, "closed_by_nfsd", "rpc.mountd"):
            writer = start()
        writer.wait()


def run(case):
    case.reload()
    return run_each(case, globals())
