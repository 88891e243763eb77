#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# Gives an Ethernet interface a soft-RoCE device, for hosts without an RDMA adapter.

set -eu
PATH=$PATH:/usr/sbin:/sbin

die() {
	echo "error: $*" >&2
	exit 1
}

[ $# -eq 1 ] || [ $# -eq 2 ] || die "usage: soft-roce.sh INTERFACE [DEVICE]"
interface=$1
device=${2:-rxe0}

[ -e "/sys/class/net/$interface" ] || die "no interface $interface; 'ip link' lists them"
[ "$(id -u)" -eq 0 ] || die "run this as root"
command -v rdma >/dev/null || die "no rdma command; install iproute2"

if rdma link show | grep -F " netdev $interface "; then
	echo "$interface already has an RDMA device"
	exit 0
fi

# rxe picks its packet checksum once, and the generic one costs more than all the rest.
modprobe -q crc32_pclmul || true
modprobe rdma_rxe
# For rping and 'nfsrdma doctor'; without udev nothing else loads it.
modprobe -q rdma_ucm || true
rdma link add "$device" type rxe netdev "$interface"
rdma link show "$device/1"
