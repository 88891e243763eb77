// SPDX-License-Identifier: GPL-2.0-only
// One rpc_xprt: its connection, and what sunrpc hears about it.
#pragma once

#include "backchannel.hpp"
#include "dialler.hpp"
#include "requester.hpp"

namespace rpcrdma::client {

class Client final : Role {
public:
	static Result<rpc_xprt *> create(void *arguments);
	void destroy();

	Result<> connect(RpcRequest request, bool wants_reason);
	void close();
	void on_rpc_timeout();

	Result<> allocate(RpcRequest request, const RpcNeeds &needs);
	void release(RpcRequest request);
	Result<> send(rpc_rqst *request, bool callback_reply);

	Backchannel &backchannel() { return backchannel_; }
	void report(Span<u64> fields);

private:
	Result<> init(void *arguments);
	void free();
	Result<> try_to_send(rpc_rqst *raw, bool callback_reply);

	Usage usage() override;
	Attempt<> prepare() override;
	void on_established() override;
	void on_setup_tick() override { dialler_.on_setup_tick(); }
	void on_receive(Receive &receive) override;
	void on_batch_end() override;
	void on_tick(Duration quiet) override;
	void trim_pools() override;
	bool peer_may_leave() override { return false; }
	void on_closing(bool was_established) override;
	void release_resources() override;
	void on_closed(Failure failure) override { dialler_.on_closed(failure); }

	RpcTransport transport_;
	Statistics statistics_;
	Connection connection_{*this};
	Requester requester_{transport_, connection_, statistics_};
	Backchannel backchannel_{transport_, connection_};
	Dialler dialler_{transport_, connection_};
	// Counts the moments at which a stalled sender should look again.
	Atomic progress_;
	u32 slots_ = 0;
};

} // namespace rpcrdma::client
