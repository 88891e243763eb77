#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# Replaces the loaded rpcrdma module with the given file, or with the kernel's own ("stock").
# Nothing is installed: a reboot undoes it.
# "fall-back" is for modprobe, which runs it when the kernel has rejected an installed module of ours.
# "restore-paths" is what it runs otherwise.

set -eu
PATH=$PATH:/usr/sbin:/sbin:/usr/local/bin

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

# modprobe would prefer ours. DKMS may have moved the file into its own tree, or back to another place.
stock_file() {
	find "/lib/modules/$(uname -r)/kernel/net/sunrpc" /var/lib/dkms/*/original_module/"$(uname -r)" \
		"/lib/modules/$(uname -r)/updates" "/lib/modules/$(uname -r)/extra" \
		-name 'rpcrdma.ko*' 2>/dev/null | while read -r file; do
		[ "$(modinfo -F intree "$file" 2>/dev/null)" != Y ] || echo "$file"
	done | grep -m 1 . || die "this kernel has no rpcrdma module of its own"
}

load() {
	modinfo -F depends "$1" | tr , ' ' | xargs -r modprobe -a
	insmod "$1"
}

# The mount must go on. The kernel's modprobe has no standard error, and SELinux may deny the rest.
complain() {
	echo "$1" >&2 || true
	echo "<4>$1" >/dev/kmsg || true
}

# Several mounts may ask at once.
fall_back() {
	load "$1" || [ -d /sys/module/rpcrdma ]
	said="rpcrdma: the installed module did not load, so the kernel's own is used;"
	said="$said 'nfsrdma doctor --module' says why"
	complain "$said"
	touch /run/rpcrdma-fell-back || true
}

# The table goes with the module. One without its paths still works, so this never fails.
restore_paths() {
	[ -e /etc/nfsrdma/paths.conf ] && [ -e /proc/net/rpcrdma/paths ] || return 0
	nfsrdma=$(dirname "$0")/nfsrdma
	[ -x "$nfsrdma" ] || nfsrdma=nfsrdma
	said=$("$nfsrdma" paths apply </dev/null 2>&1) ||
		complain "rpcrdma: the paths are not in force: $(echo "$said" | tail -n 1)"
}

[ $# -eq 1 ] || die "usage: swap-module.sh PATH/rpcrdma.ko | stock"
case $1 in
restore-paths) restore_paths && exit ;;
stock | fall-back) file=$(stock_file) ;;
*) file=$1 ;;
esac
check_file "$file"
[ "$(id -u)" -eq 0 ] || die "run this as root"

if [ "$1" = fall-back ]; then
	fall_back "$file"
else
	[ ! -d /sys/module/rpcrdma ] || unload
	load "$file"
	restore_paths
fi
