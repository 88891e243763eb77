// SPDX-License-Identifier: GPL-2.0-only
// Makes the client's connection when sunrpc's tasks ask for one.
//
// sunrpc's send lock is not held meanwhile, since an admin needs it to change the server's address
// or to remove the transport. Tasks sleep until there is news, and then ask again.
#pragma once

#include <rpcrdma/kernel/rpc.hpp>
#include <rpcrdma/rdma/connection.hpp>

#include "connect_pacing.hpp"

namespace rpcrdma::client {

class Steering;

class Connector {
public:
	// A task that acts on why a connect has failed, as one with RPC_TASK_SOFTCONN does. Any
	// other just waits for the next attempt.
	struct SoftConnect {
		std::optional<u32> failures_seen;
	};

	Connector(const RpcTransport &xprt, Connection &connection, Steering &steering);

	// Both run under the send lock. A task that asks is about to sleep; it gets an error only
	// if it is a soft connect, and an attempt has failed since it last asked.
	Result<> request_connection(const Connection::Config &config, SoftConnect *soft_connect);
	// Sleeps. No attempt starts afterwards, until the next request_connection(). Returns true
	// if there is a connection, on which the server may reach memory.
	bool stop();

	void on_setup_tick();
	void on_established(const Agreement &agreement);
	// No task hears of a failure while another path may work.
	void on_closed(Failure failure, bool has_path_to_try);

private:
	enum class Stage : u8 { stopped, wanted, connecting, ready, connected };

	struct State {
		static constexpr char lock_name[] = "rpcrdma_connector";

		Stage stage = Stage::stopped;
		bool connection_is_idle = true;
		Address server{};
		Connection::Config config{};
		ConnectPacing pacing;
		u32 devices_seen = 0;
		bool has_soft_connect = false;
		Instant attempt_start;
		Duration handshake_timeout;
		u32 failures = 0;
		Errno last_error{};
	};

	struct NextAttempt {
		Address server;
		Connection::Config config;
		Duration wait;
		Duration handshake_timeout{};
	};

	void try_to_connect();
	static std::optional<NextAttempt> plan_attempt(State &state, bool has_working_path);

	const RpcTransport &xprt_;
	Connection &connection_;
	Steering &steering_;
	Work connect_;
	// Tasks are woken only under this lock, and not once they may be waiting for Replies.
	Locked<State> state_;
};

} // namespace rpcrdma::client
