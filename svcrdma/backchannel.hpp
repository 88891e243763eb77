// SPDX-License-Identifier: GPL-2.0-only
// NFSv4.1 callbacks that nfsd sends on a client's connection (RFC 8167). They are Short messages
// only.
#pragma once

#include <rpcrdma/kernel/rpc.hpp>
#include <rpcrdma/rdma/connection.hpp>

namespace rpcrdma::server {

class Backchannel {
public:
	// One Call is outstanding at a time, which every grant allows.
	static constexpr u32 slots = 1;

	explicit Backchannel(Connection &connection) : connection_(connection) {}

	void on_established(Channel &channel);
	void shed() { last_resort_.shrink(); }
	void on_drained() { last_resort_.close(); }

	// Replies go to the latest sender, until nfsd closes the connection.
	void set_sender(RpcTransport xprt);
	void detach();
	bool has_sender() const;

	Result<> send(RpcRequest request);				   // sleeps
	OUT_OF_LINE void on_reply(Receive &receive, const Header &header); // reposts it

private:
	Result<> try_to_send(RpcRequest request);

	struct Sender {
		static constexpr char lock_name[] = "rpcrdma_callback_sender";

		RpcTransport xprt;
		bool detached = false;
	};

	Connection &connection_;
	Locked<Sender> sender_;
	// One buffer that the client's Calls cannot take. The connection's idle charge covers it.
	Pool<SendBuffer> last_resort_;
};

} // namespace rpcrdma::server
