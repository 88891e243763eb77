// SPDX-License-Identifier: GPL-2.0-only
// The Calls of one transport. They outlive its connections, since sunrpc resends from their
// buffers.
#pragma once

#include "call.hpp"

namespace rpcrdma::client {

class CallPool {
public:
	Result<> open(u32 slots);

	// The Call has given the request its buffers.
	Result<Pooled<Call>> allocate(RpcRequest request, const RpcNeeds &needs);

	void trim();
	void shrink();
	PoolUsage usage() const;
	// The bytes of all buffers that had to be larger than usual.
	u64 buffer_growth() const;

private:
	struct Growth {
		static constexpr char lock_name[] = "rpcrdma_buffer_growth";

		u64 bytes = 0;
	};

	Pool<Call> usual_;
	// These may wait long for memory, so they must not take the reserve from writeback.
	Pool<Call> with_reply_pages_;
	Locked<Growth> growth_;
};

} // namespace rpcrdma::client
