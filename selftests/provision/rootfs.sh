#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Builds the guests' root file system, once, and prints the image's path. It suits every kernel.

# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../../scripts/lib.sh"
# shellcheck source=selftests/provision/archives.sh
. "$TOP/selftests/provision/archives.sh"

packages=nfs-kernel-server,nfs-common,rpcbind,rdma-core,rdmacm-utils,iproute2,kmod,mount,procps
packages+=,openssh-server,python3,fio,less,bonnie++,dbench,tcc,libc6-dev,make,ibverbs-utils
packages+=,krb5-kdc,krb5-admin-server,krb5-user,acl,attr,nfs4-acl-tools,util-linux,keyutils
packages+=,ibverbs-providers,e2fsprogs
image=$CACHE/rootfs-$(echo "$packages" | fingerprint).img

build() {
	# shellcheck disable=SC2016 # mmdebstrap passes the root directory to its hooks
	host_sources | mmdebstrap --verbose --variant=essential --format=ext2 --include="$packages" \
		--aptopt="$(host_apt_options)" \
		--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' \
		--dpkgopt='path-exclude=/usr/share/locale/*' \
		--customize-hook='chroot "$1" passwd --delete root' \
		--customize-hook='rm "$1/root/.bashrc" "$1/etc/resolv.conf"' \
		bookworm "$image.part" -
	resize2fs "$image.part" 2G
	mv "$image.part" "$image"
}

lock_entry "$image"
if [[ ! -e $image ]]; then
	rm -f "$image.part"
	with_progress "Building the guests' root file system (once)" "$image.log" build
fi
echo "$image"
