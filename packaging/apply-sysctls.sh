#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# Gives a freshly loaded rpcrdma its settings from sysctl.d. modprobe runs this before the mount or
# nfsd that has asked for the module goes on. The udev rule of nfs-utils runs beside them, and covers
# only sunrpc.svc_rdma.

PATH=$PATH:/usr/sbin:/sbin

# The module works without them, so this never fails. The kernel's modprobe has no standard error.
said=$(sysctl --quiet --pattern '^sunrpc[./](rdma_|svc_rdma[./])' --system 2>&1 </dev/null)
[ -z "$said" ] || echo "$said" | while read -r line; do
	echo "<4>rpcrdma: a setting is not in force: $line" >/dev/kmsg
done
exit 0
