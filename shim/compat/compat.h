/* SPDX-License-Identifier: GPL-2.0-only */
/* Every difference between the supported kernels. probe-kernel.sh defines KERNEL_HAS_*. */
#ifndef RPCRDMA_SHIM_COMPAT_H
#define RPCRDMA_SHIM_COMPAT_H

#include <linux/sunrpc/svc.h>
#include <linux/sunrpc/svc_xprt.h>
#include <linux/sunrpc/xprt.h>
#include <linux/sysctl.h>
#include <net/net_namespace.h>

#include <rpcrdma/probed.h>

#if KERNEL_HAS_SIZED_SYSCTL_TABLES
#define COMPAT_SYSCTL_TABLE_END
#else
#define COMPAT_SYSCTL_TABLE_END {}
#endif

#if KERNEL_HAS_CONST_SYSCTL_HANDLERS
#define COMPAT_SYSCTL_ENTRY const struct ctl_table
#else
#define COMPAT_SYSCTL_ENTRY struct ctl_table
#endif

/* RDMA has no privileged ports. */
static inline void compat_svc_mark_secure(struct svc_rqst *thread)
{
	set_bit(RQ_SECURE, &thread->rq_flags);
}

/* In a table of svc_xprt_ops. Where the method is gone, xpo_recvfrom has to do its work. */
#if KERNEL_HAS_SECURE_PORT_METHOD
#define COMPAT_SECURE_PORT_METHOD .xpo_secure_port = compat_svc_mark_secure,
#else
#define COMPAT_SECURE_PORT_METHOD
#endif

/* Kernels without it limit all connections alike. */
static inline void compat_svc_set_valid(struct svc_xprt *xprt)
{
#if KERNEL_HAS_VALID_PEERS
	svc_xprt_set_valid(xprt);
#endif
}

/* For a Call that occupies none of the thread's pages. */
static inline void compat_svc_start_reply_pages(struct svc_rqst *thread)
{
#if !KERNEL_HAS_SEPARATE_REPLY_PAGES
	thread->rq_respages = thread->rq_pages;
	thread->rq_next_page = thread->rq_respages;
#endif
}

/* Has the first slots of rq_pages, which are now NULL, filled before the next Call. */
static inline void compat_svc_refill_pages(struct svc_rqst *thread, u32 count)
{
#if KERNEL_HAS_SEPARATE_REPLY_PAGES
	thread->rq_pages_nfree = count;
#endif
}

/*
 * The caller holds bc_pa_lock. 7.3's xprt_enqueue_bc_request() would not do: it can free the
 * request, and with it the transport, under the locks of whoever called it.
 */
static inline void compat_queue_callback(struct svc_serv *service, struct rpc_rqst *request)
{
#if KERNEL_HAS_CALLBACK_WAITQUEUE
	spin_lock_bh(&service->sv_cb_lock);
	list_add_tail(&request->rq_bc_list, &service->sv_cb_list);
	spin_unlock_bh(&service->sv_cb_lock);
	wake_up(&service->sv_cb_waitq);
#else
	lwq_enqueue(&request->rq_bc_list, &service->sv_cb_list);
	svc_pool_wake_idle_thread(&service->sv_pools[0]);
#endif
}

/*
 * Our -ENETUNREACH is a fault that may pass. Some kernels take it for the end of a container's
 * network, and fail the RPCs of hard mounts too.
 */
static inline int compat_connect_status(const struct rpc_xprt *xprt, int status)
{
	if (KERNEL_HAS_FATAL_NETUNREACH && status == -ENETUNREACH &&
	    !net_eq(xprt->xprt_net, &init_net))
		return -EHOSTUNREACH;
	return status;
}

#endif /* RPCRDMA_SHIM_COMPAT_H */
