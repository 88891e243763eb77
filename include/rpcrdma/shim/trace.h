/* SPDX-License-Identifier: GPL-2.0-only */
/* A function for each tracepoint. Documentation/admin/monitoring.md describes each. */
#ifndef RPCRDMA_SHIM_TRACE_H
#define RPCRDMA_SHIM_TRACE_H

#include <rpcrdma/shim/types.h>

SHIM_BEGIN_FUNCTIONS

#define SHIM_TRACEPOINT(name) void shim_trace_##name(u32 connection, u32 xid, u32 bytes)
#include <rpcrdma/shim/tracepoint_list.h>

SHIM_END_FUNCTIONS

#endif /* RPCRDMA_SHIM_TRACE_H */
