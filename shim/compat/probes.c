// SPDX-License-Identifier: GPL-2.0-only
/*
 * Questions to a kernel's headers. Versions would not do, since stable kernels and vendors take
 * backports. probe-kernel.sh compiles this file, and defines KERNEL_HAS_<name> as 1 for each probe
 * without an error. judge-kernel.sh reads here which of the tested series give that answer.
 */
#include <linux/mm.h>
#include <linux/proc_fs.h>
#include <linux/sunrpc/svc.h>
#include <linux/sunrpc/svc_xprt.h>
#include <linux/sunrpc/xprt.h>
#include <linux/sysctl.h>
#include <rdma/rdma_cm.h>

#define PROBE(name, expression) void probe_##name(void) { (void)(expression); }
#define SINCE(series, name, expression) PROBE(name, (#series, expression))
#define UNTIL(series, name, expression) PROBE(name, (#series, expression))
#define NOT_YET(name, expression) PROBE(name, expression)

#define MEMBER(type, member) (((struct type *)0)->member)
#define IS_A(expression, ...) BUILD_BUG_ON_ZERO(!__same_type(expression, __VA_ARGS__))

/* The server. */

/*
 * The transport calls svc_xprt_received(), and no longer the core. That function's declaration
 * proves nothing, since 5.10 has it; this one came in the same release as the change.
 */
SINCE(6.1, RECEIVED_BY_TRANSPORT, svc_xprt_deferred_close)
SINCE(6.1, DEFERRED_CONTEXT, MEMBER(svc_deferred_req, xprt_ctxt))
SINCE(6.1, RELEASE_CONTEXT_METHOD, MEMBER(svc_xprt_ops, xpo_release_ctxt))
SINCE(5.10, RESULT_PAYLOAD_METHOD, MEMBER(svc_xprt_ops, xpo_result_payload))
UNTIL(6.1, SECURE_PORT_METHOD, MEMBER(svc_xprt_ops, xpo_secure_port))
SINCE(6.12, VALID_PEERS, svc_xprt_set_valid)
SINCE(6.18, ALLOCATED_PAGE_ARRAY, MEMBER(svc_rqst, rq_maxpages))
SINCE(7.1, COUNTED_PAGE_REFILL, MEMBER(svc_rqst, rq_pages_nfree))

/* The client. */

SINCE(6.1, FALLIBLE_PREPARE,
	IS_A(MEMBER(rpc_xprt_ops, prepare_request), int (*)(struct rpc_rqst *, struct xdr_buf *)))
SINCE(6.1, TRANSPORT_CLASS, MEMBER(rpc_xprt, xprt_class))
SINCE(6.1, TRANSPORT_ID, MEMBER(rpc_xprt, id))
SINCE(6.1, TRANSPORT_REMOVAL, XPRT_OFFLINE + XPRT_REMOVE + RPC_TASK_MOVEABLE)
UNTIL(6.1, CALLBACK_LOCK, MEMBER(svc_serv, sv_cb_lock))
UNTIL(6.1, CALLBACK_WAITQUEUE, MEMBER(svc_serv, sv_cb_waitq))
NOT_YET(DEVICE_MEMORY_BUFFERS, XDRBUF_P2PDMA)

/* The RDMA core, which may be a vendor's. */

SINCE(6.1, KERNEL_CAPABILITIES, MEMBER(ib_device_attr, kernel_cap_flags))
SINCE(6.1, RNR_TIMER_SETTING, rdma_set_min_rnr_timer)

/* The rest of the kernel. */

SINCE(6.1, BEST_MAPPING_SIZE, dma_opt_mapping_size)
SINCE(6.1, INLINE_PROC_DATA, pde_data)
UNTIL(5.10, NAMELESS_SHRINKERS, IS_A(register_shrinker, int (struct shrinker *)))
SINCE(6.12, ALLOCATED_SHRINKERS, shrinker_alloc)
SINCE(6.12, SIZED_SYSCTL_TABLES, register_sysctl_sz)
SINCE(6.12, CONST_SYSCTL_HANDLERS,
	IS_A(proc_handler, int (const struct ctl_table *, int, void *, size_t *, loff_t *)))

/* The controls come last, so that a compiler that gives up early is noticed. */

PROBE(CONTROL_PRESENT, MEMBER(svc_rqst, rq_pages) && MEMBER(rdma_cm_id, qp))
PROBE(CONTROL_ABSENT, MEMBER(svc_rqst, no_such_member))
