// SPDX-License-Identifier: GPL-2.0-only
/* The module's identity, and the order in which it registers itself. */
#include <linux/module.h>

#include <rpcrdma/shim/cm.h>
#include <rpcrdma/shim/svc.h>

#include "../internal.h"

static int __init rpcrdma_init(void)
{
	int error;

	error = shim_proc_init();
	if (error)
		return error;
	error = rpcrdma_devices_init();
	if (error)
		goto undo_proc;
	error = rpcrdma_servers_init();
	if (error)
		goto undo_devices;
	error = shim_sync_init();
	if (error)
		goto undo_servers;
	error = shim_sysctl_init();
	if (error)
		goto undo_sync;
	error = shim_svc_init();
	if (error)
		goto undo_sysctl;
	error = shim_xprt_init();
	if (error)
		goto undo_svc;
	return 0;

undo_svc:
	shim_svc_exit();
undo_sysctl:
	shim_sysctl_exit();
undo_sync:
	shim_sync_exit();
undo_servers:
	rpcrdma_servers_exit();
undo_devices:
	rpcrdma_devices_exit();
undo_proc:
	shim_proc_exit();
	return error;
}

static void __exit rpcrdma_exit(void)
{
	shim_xprt_exit();
	shim_svc_exit();
	shim_sysctl_exit();
	shim_sync_exit();
	rpcrdma_servers_exit();
	rpcrdma_devices_exit();
	shim_proc_exit();
}

module_init(rpcrdma_init);
module_exit(rpcrdma_exit);

MODULE_DESCRIPTION("RPC-over-RDMA transport for NFS clients and servers");
MODULE_LICENSE("GPL");
MODULE_VERSION("0.2.0");
MODULE_ALIAS("svcrdma");
MODULE_ALIAS("xprtrdma");
MODULE_ALIAS("rpcrdma6");
