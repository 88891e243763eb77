// SPDX-License-Identifier: GPL-2.0-only
#include "knock.hpp"

#include <rpcrdma/shim/paths.h>

namespace rpcrdma::client {

// Only a new attempt asks for the neighbour again, once that has failed.
constexpr Duration knock_resolve_timeout = seconds(1);

void Knock::start(net *network, ServerPaths &server, u32 index, u16 port)
{
	if (Result<Owned<Knock>> knock = make_with<Knock>(SHIM_QUICK, network, server, index))
		return (*knock).leak()->dial(port);
	server.set.with([&](PathSet &set) { set.paths[index].is_knocking = false; });
}

Knock::Knock(net *network, ServerPaths &server, u32 index)
	: network_(network), server_(share(server)), index_(index)
{
}

void Knock::dial(u16 port)
{
	const Path &path = server_->path(index_);
	const Duration timeout = server_->set.with(
		[&](PathSet &set) { return set.knock_timeout(set.paths[index_], now()); });

	shim_pin_namespace(network_);
	connection_.connect({.network = network_,
			     .server = with_port(path.remote, port),
			     .handshake_timeout = timeout,
			     .local = path.local,
			     .resolve_timeout = knock_resolve_timeout},
			    {.offer = {min_inline_size, min_inline_size},
			     .channel = {.queues = {.wanted_receives = 1, .min_receives = 1},
					 .receive_kind = Receive::Kind::of<Receive>(),
					 .reserved_send_buffers = 0}});
}

void Knock::on_setup_tick()
{
	if (server_->set.with([](PathSet &set) { return set.seats.empty(); }) &&
	    !connection_.must_await_answer())
		connection_.fail({Cause::closed_locally});
}

void Knock::on_established(const Agreement &agreement)
{
	const Address local = connection_.local_address();

	server_->set.with([&](PathSet &set) {
		set.paths[index_].on_handshake(now(), local);
		set.server_announces = agreement.peer_announced;
	});
	connection_.fail({Cause::closed_locally});
}

void Knock::on_closed(Failure failure)
{
	net *network = network_;

	server_->set.with([&](PathSet &set) {
		ListedPath &path = set.paths[index_];

		path.is_knocking = false;
		path.on_failed_attempt(path.last_knock, now(), failure);
	});
	unmake(this);
	shim_unpin_namespace(network);
}

} // namespace rpcrdma::client
