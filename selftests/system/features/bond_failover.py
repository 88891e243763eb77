# SPDX-License-Identifier: GPL-2.0-only
"""Each host in turn fails over to the other port of its bond, under load."""

from lib.errors import wait_until
from lib.host import TOOLS
from lib.record import Log
from system.support.faults import connects, writing
from system.support.filters import HANDSHAKES, dropping

# The debug kernel has no bridge.
KERNELS = ("stock",)
SPENDS_GUESTS = True


def make_bond(host):
    """A bridge stands in for the switch."""
    host.run(f"""
        rdma link delete rxe0
        ip address flush dev eth0
        # Or the bridge would answer for the bond's address.
        sysctl -q net.ipv4.conf.all.arp_ignore=1
        ip link add switch up type bridge forward_delay 0
        ip link set eth0 master switch
        modprobe bonding max_bonds=0
        # The connection manager tells of a failover only if the hardware address changes.
        ip link add bond0 mtu 9000 type bond mode active-backup fail_over_mac active miimon 100
        for port in a b; do
            ip link add port_$port mtu 9000 type veth peer name switch_$port mtu 9000
            ip link set switch_$port master switch up
            ip link set port_$port master bond0
        done
        ip address add {host.address}/24 dev bond0
        ip link set bond0 up
        {TOOLS}/soft-roce.sh bond0""")
    wait_until(lambda: "ACTIVE" in host.run("rdma link"), f"the bond of {host.name}")


def deaf_to_connection_management(host):
    """The peer sees the new hardware address and disconnects too. If this host's CPU is held up,
    that would come before its own event."""
    return dropping(host, HANDSHAKES)


def run(case):
    case.pair.on_both(make_bond)
    with case.mounted(may_reconnect=True), writing(case) as load:
        for host, module in zip((case.client, case.server), case.pairing):
            before, log = connects(case), Log(host)
            with deaf_to_connection_management(host):
                host.run("ip link set bond0 type bond active_slave port_b")
                if module == "ours":
                    case.note(log.wait_for("connection lost", "bond failover"))
            # The in-tree server's connections ignore it.
            if host is case.client or module == "ours":
                wait_until(lambda: connects(case) > before, "a connection over the new port")
            load.wait_for_progress()
