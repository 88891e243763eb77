#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# Replaces the loaded rpcrdma module with the given file, or with the kernel's own ("stock").
# Nothing is installed: a reboot undoes it.

set -eu
PATH=$PATH:/usr/sbin:/sbin

die() {
	echo "error: $*" >&2
	exit 1
}

check_file() {
	[ -f "$1" ] || die "no file $1; 'make' builds rpcrdma.ko"
	[ "$(modinfo -F name "$1")" = rpcrdma ] || die "$1 is not an rpcrdma module"
	built_for=$(modinfo -F vermagic "$1" | cut -d' ' -f1)
	[ "$built_for" = "$(uname -r)" ] || die "$1 is for Linux $built_for, not $(uname -r)"
}

unload() {
	# Transports are freed a moment after umount or rpc.nfsd has returned.
	tenths=100
	while [ "$(cat /sys/module/rpcrdma/refcnt)" -ne 0 ]; do
		[ $((tenths -= 1)) -gt 0 ] ||
			die "rpcrdma is in use; unmount what uses RDMA and stop the NFS server"
		sleep 0.1
	done
	rmmod rpcrdma
}

[ $# -eq 1 ] || die "usage: swap-module.sh PATH/rpcrdma.ko | stock"
if [ "$1" = stock ]; then
	# By its path, since modprobe prefers an installed module of ours.
	set -- "/lib/modules/$(uname -r)"/kernel/net/sunrpc/xprtrdma/rpcrdma.ko*
	[ -f "$1" ] || die "this kernel has no rpcrdma module of its own"
fi
check_file "$1"
[ "$(id -u)" -eq 0 ] || die "run this as root"

[ ! -d /sys/module/rpcrdma ] || unload
modinfo -F depends "$1" | tr , ' ' | xargs -r modprobe -a
insmod "$1"
