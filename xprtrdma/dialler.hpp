// SPDX-License-Identifier: GPL-2.0-only
// Makes the client's connection when sunrpc's tasks ask for one.
//
// sunrpc's send lock is not held meanwhile, since an admin needs it to change the server's address
// or to remove the transport. Tasks sleep until there is news, and then ask again.
#pragma once

#include <rpcrdma/core/connection.hpp>
#include <rpcrdma/kernel/rpc.hpp>
#include <rpcrdma/proto/pacing.hpp>

namespace rpcrdma::client {

class Dialler {
public:
	// A task that acts on why a connect has failed. Any other just waits for the next attempt.
	struct Inquirer {
		std::optional<u32> failures_seen;
	};

	Dialler(const RpcTransport &transport, Connection &connection);

	static void on_device_added();

	// Both run under the send lock. A task that asks is about to sleep; it gets an error only
	// if it is an inquirer, and an attempt has failed since it last asked.
	Result<> ask(const Connection::Terms &terms, Inquirer *inquirer);
	// Sleeps. No attempt starts afterwards, until the next ask(). Returns true if there is a
	// connection, on which the server may reach memory.
	bool stop();

	void on_setup_tick();
	void on_established();
	void on_closed(Failure failure);

private:
	enum class Stage : u8 { stopped, wanted, dialling, ready, connected };

	struct State {
		static constexpr char lock_name[] = "rpcrdma_dialler";

		Stage stage = Stage::stopped;
		bool connection_is_idle = true;
		Address server{};
		Connection::Terms terms{};
		ConnectPacing pacing;
		u32 devices_seen = 0;
		bool has_inquirer = false;
		Instant dialled_at;
		Duration handshake_timeout;
		u32 failures = 0;
		Errno last_error{};
	};

	struct Order {
		Address server;
		Connection::Terms terms;
		Duration wait;
	};

	void dial();
	static std::optional<Order> next_order(State &state);

	const RpcTransport &transport_;
	Connection &connection_;
	Work dial_;
	// Tasks are woken only under this lock, and not once they may be waiting for Replies.
	Locked<State> state_;
};

} // namespace rpcrdma::client
