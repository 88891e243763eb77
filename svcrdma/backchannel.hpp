// SPDX-License-Identifier: GPL-2.0-only
// The rpc_xprt through which nfsd sends NFSv4.1 callbacks on a client's connection (RFC 8167).
// They are Short messages only.
#pragma once

#include "server.hpp"

namespace rpcrdma::server {

class CallbackSender {
public:
	explicit CallbackSender(Server &server) : server_(server) {}

	static Result<rpc_xprt *> create(Server &server, void *arguments);
	void destroy();

	static Result<> allocate(RpcRequest request, size_t call_size, size_t reply_size);
	static void release(RpcRequest request);
	Result<> send(RpcRequest request);

private:
	Server &server_;
	RpcTransport transport_;
};

void deliver_callback_reply(RpcTransport sender, const Header &header);

} // namespace rpcrdma::server
