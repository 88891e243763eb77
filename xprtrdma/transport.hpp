// SPDX-License-Identifier: GPL-2.0-only
// One rpc_xprt: the buffers of its RPCs, its counters, and its path to the server.
#pragma once

#include "path.hpp"

namespace rpcrdma::client {

struct Transport : rpcrdma_client {
	static Transport &of(rpcrdma_client *client) { return *static_cast<Transport *>(client); }

	RpcTransport xprt;
	Statistics statistics;
	CallPool calls;
	Path path{xprt, calls, statistics};
};

} // namespace rpcrdma::client
