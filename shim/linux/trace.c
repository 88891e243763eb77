// SPDX-License-Identifier: GPL-2.0-only
#define CREATE_TRACE_POINTS
#include "tracepoints.h"

#define SHIM_TRACEPOINT(name)						\
	void shim_trace_##name(u32 connection, u32 xid, u32 bytes)	\
	{								\
		trace_##name(connection, xid, bytes);			\
	}
#include <rpcrdma/shim/tracepoint_list.h>
