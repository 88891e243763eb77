#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# Says what remains to be done once DKMS has removed the module's files.

# shellcheck source=packaging/common.sh
. "${0%/*}/common.sh"

if [ -d /proc/net/rpcrdma ]; then
	tell "removed, but still loaded, and mounts carry on. The kernel's own module takes over at" \
		"the next boot. Or unmount what uses RDMA, stop nfs-server, run 'rmmod rpcrdma'," \
		"and start both again."
else
	tell "removed. A mount or nfsd will use the kernel's own module."
fi
