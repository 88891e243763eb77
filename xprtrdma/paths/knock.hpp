// SPDX-License-Identifier: GPL-2.0-only
// Finds out whether a path works, by a connection that is closed as soon as it is made.
#pragma once

#include <rpcrdma/rdma/connection.hpp>

#include "server_paths.hpp"

namespace rpcrdma::client {

// It owns itself, since it can outlast the transport that has started it.
class Knock final : MessageSink, ConnectionOwner {
public:
	// For a path that the caller has claimed. Sleeps.
	static void start(net *network, ServerPaths &server, u32 index, u16 port);

	Knock(net *network, ServerPaths &server, u32 index);

private:
	void dial(u16 port);

	void on_messages(Channel &, List<Receive> &messages) override
	{
		messages.hand_over_each([](Receive &message) { message.recycle(); });
	}

	void on_batch_end(Channel &) override {}

	RpcUsage usage(const ChannelUsage &) const override { return {}; }
	SetupResult<> prepare(Channel &) override { return Done{}; }
	void on_setup_tick() override;
	void on_established(const Agreement &agreement) override;
	Pace on_tick(Watchdog &, bool) override { return Pace::rest; }
	void trim_pools() override {}
	void on_closing(bool) override {}
	void on_drained() override {}
	void on_closed(Failure failure) override;

	net *const network_;
	const Ref<ServerPaths> server_;
	const u32 index_;
	Connection connection_{*this, *this};
};

} // namespace rpcrdma::client
