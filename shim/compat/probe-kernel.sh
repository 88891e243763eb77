#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# probe-kernel.sh INCLUDE-DIRECTORY: prints, for compat.h, what a kernel's headers offer.
# Version numbers would not do, since stable kernels take backports.

set -eu

include=$1

# probe NAME HEADER PATTERN
probe() {
	status=0
	grep -Eq "$3" "$include/linux/$2" || status=$?
	[ "$status" -le 1 ] || exit "$status"
	echo "#define KERNEL_HAS_$1 $((1 - status))"
}

probe CALLBACK_WAITQUEUE sunrpc/svc.h '\<sv_cb_waitq;'
probe SEPARATE_REPLY_PAGES sunrpc/svc.h '\<rq_pages_nfree;'
probe SECURE_PORT_METHOD sunrpc/svc_xprt.h '\(\*xpo_secure_port\)'
probe VALID_PEERS sunrpc/svc_xprt.h '\<svc_xprt_set_valid\('
probe FATAL_NETUNREACH sunrpc/sched.h '\<RPC_TASK_NETUNREACH_FATAL\>'
probe SIZED_SYSCTL_TABLES sysctl.h '\<register_sysctl_sz\('
probe CONST_SYSCTL_HANDLERS sysctl.h '^typedef int proc_handler\(const '
