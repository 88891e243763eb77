// SPDX-License-Identifier: GPL-2.0-only
// Keeps a transport on a path that works. Unless the table has its server, it never runs.
#pragma once

#include "backchannel.hpp"
#include "paths/course.hpp"
#include "requester.hpp"

namespace rpcrdma::client {

class Steering {
public:
	Steering(const RpcTransport &xprt, Connection &connection, Requester &requester,
		 const Backchannel &backchannel);

	void set_mount(const void *mount);
	// From any tick of the connection.
	void follow_table();
	// Sleeps. No attempt may start afterwards.
	void stop();

	// For each attempt. The first sleeps, and puts a path in the place of the server's address.
	void direct(Destination &destination);
	void on_established(const Agreement &agreement);
	bool has_other_paths();
	// Returns true if a path is left to try.
	bool on_closed(Failure failure);
	// Between attempts.
	Prospect prospect();

	void print(Line &line);

private:
	struct State : Course {
		Ref<ServerPaths> server;
		Address address{}; // of the mount, at its latest attempt
		bool is_stopped = false;
	};

	template <class Function>
	auto with_paths(Function function);
	static void change_server(State &state, ServerPaths *server);
	void look_up();

	Situation observe() const;
	void review();
	void tell_news(ServerPaths &server, u16 port);

	const RpcTransport &xprt_;
	Connection &connection_;
	Requester &requester_;
	const Backchannel &backchannel_;
	Work review_;
	Pulse pulse_; // the review's
	Atomic edition_seen_;
	Locked<State> state_;
};

} // namespace rpcrdma::client
