// SPDX-License-Identifier: GPL-2.0-only
// One rpc_xprt: the buffers of its RPCs, its counters, and its path to the server.
#pragma once

#include "path.hpp"

namespace rpcrdma::client {

class Transport final : public rpcrdma_client {
public:
	// sunrpc owns it from here until destroy().
	static Result<rpc_xprt *> create(xprt_create *arguments);
	void destroy();

	Result<> connect(RpcRequest request, bool wants_reason);
	void close();

	Result<> allocate_buffers(RpcRequest request, const RpcNeeds &needs);
	void free_buffers(RpcRequest request);

	Path &path() { return path_; }
	void fill_mountstats(Span<u64> fields) const;

private:
	RpcTransport xprt_;
	Statistics statistics_;
	CallPool calls_;
	Path path_{xprt_, calls_, statistics_};
};

} // namespace rpcrdma::client
