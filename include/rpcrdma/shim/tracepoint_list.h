/* SPDX-License-Identifier: GPL-2.0-only */
/* The tracepoints of the system "rpcrdma". Whoever includes this defines SHIM_TRACEPOINT. */
SHIM_TRACEPOINT(xprtrdma_chunk_read);
SHIM_TRACEPOINT(xprtrdma_chunk_write);
SHIM_TRACEPOINT(xprtrdma_chunk_reply);
SHIM_TRACEPOINT(xprtrdma_post_send);
SHIM_TRACEPOINT(xprtrdma_reply);
SHIM_TRACEPOINT(xprtrdma_mr_reminv);
SHIM_TRACEPOINT(xprtrdma_mr_localinv);
SHIM_TRACEPOINT(xprtrdma_complete);
SHIM_TRACEPOINT(xprtrdma_cb_call);
SHIM_TRACEPOINT(xprtrdma_cb_reply);
SHIM_TRACEPOINT(svcrdma_decode_rqst);
SHIM_TRACEPOINT(svcrdma_post_read);
SHIM_TRACEPOINT(svcrdma_wc_read);
SHIM_TRACEPOINT(svcrdma_dispatch);
SHIM_TRACEPOINT(svcrdma_post_write);
SHIM_TRACEPOINT(svcrdma_post_send);
SHIM_TRACEPOINT(svcrdma_send_err);
SHIM_TRACEPOINT(svcrdma_cb_call);
SHIM_TRACEPOINT(svcrdma_cb_reply);

#undef SHIM_TRACEPOINT
