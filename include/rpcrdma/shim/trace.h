/* SPDX-License-Identifier: GPL-2.0-only */
/* The tracepoints of the system "rpcrdma". Documentation/monitoring.md describes each. */
#ifndef RPCRDMA_SHIM_TRACE_H
#define RPCRDMA_SHIM_TRACE_H

#include <rpcrdma/shim/types.h>

#define SHIM_TRACEPOINTS(EACH)			\
	EACH(xprtrdma_chunk_read)		\
	EACH(xprtrdma_chunk_write)		\
	EACH(xprtrdma_chunk_reply)		\
	EACH(xprtrdma_post_send)		\
	EACH(xprtrdma_reply)			\
	EACH(xprtrdma_mr_reminv)		\
	EACH(xprtrdma_mr_localinv)		\
	EACH(xprtrdma_complete)			\
	EACH(xprtrdma_cb_call)			\
	EACH(xprtrdma_cb_reply)			\
	EACH(svcrdma_decode_rqst)		\
	EACH(svcrdma_post_read)			\
	EACH(svcrdma_wc_read)			\
	EACH(svcrdma_dispatch)			\
	EACH(svcrdma_post_write)		\
	EACH(svcrdma_post_send)			\
	EACH(svcrdma_send_err)			\
	EACH(svcrdma_cb_call)			\
	EACH(svcrdma_cb_reply)

#define SHIM_DECLARE_TRACEPOINT(name) void shim_trace_##name(u32 connection, u32 xid, u32 bytes);

#ifdef __cplusplus
extern "C" {
#endif

SHIM_TRACEPOINTS(SHIM_DECLARE_TRACEPOINT)

#ifdef __cplusplus
}
#endif

#endif /* RPCRDMA_SHIM_TRACE_H */
