// SPDX-License-Identifier: GPL-2.0-only
#include "steering.hpp"

#include "paths/knock.hpp"
#include "paths/table.hpp"

namespace rpcrdma::client {

Steering::Steering(const RpcTransport &xprt, Connection &connection, Requester &requester,
		   const Backchannel &backchannel)
	: xprt_(xprt), connection_(connection), requester_(requester), backchannel_(backchannel)
{
	review_.bind<&Steering::review>(*this, SHIM_WQ_COMPLETION, "rpcrdma_steering");
}

template <class Function>
auto Steering::with_paths(Function function)
{
	return state_.with([&](State &state) {
		if (state.server)
			return state.server->set.with(
				[&](PathSet &set) { return function(state, set); });

		PathSet none;
		return function(state, none);
	});
}

void Steering::set_mount(const void *mount)
{
	state_.with([&](State &state) { state.set_mount(mount); });
}

void Steering::follow_table()
{
	if (edition_seen_.read() == PathTable::edition.read())
		return;
	state_.with([this](State &state) {
		if (!state.is_stopped)
			review_.queue();
	});
}

void Steering::stop()
{
	state_.with([](State &state) { state.is_stopped = true; });
	review_.cancel();
	state_.with([](State &state) { change_server(state, nullptr); });
}

void Steering::change_server(State &state, ServerPaths *server)
{
	if (state.server && &*state.server == server)
		return;
	if (state.server)
		state.server->set.with([&](PathSet &set) { state.leave(set); });
	state.server = server ? share(*server) : Ref<ServerPaths>();
	if (server)
		server->set.with([&](PathSet &set) { state.join(set); });
}

void Steering::look_up()
{
	const JournalLock lock;
	const Address address = state_.with([](State &state) { return state.address; });
	ServerPaths *server = PathTable::of(xprt_.network()).servers.find(address);

	edition_seen_.exchange(PathTable::edition.read());
	state_.with([&](State &state) { change_server(state, server); });
}

Situation Steering::observe() const
{
	return {now(), requester_.load(), backchannel_.is_enabled(), !backchannel_.is_idle()};
}

void Steering::direct(Destination &destination)
{
	state_.with([&](State &state) { state.address = destination.server; });
	look_up();

	const Situation situation = observe();
	with_paths([&](State &state, PathSet &set) {
		const Path path = state.dial(set, destination, situation);

		destination.local = path.local;
		destination.server = with_port(path.remote, port_of(state.address));
		if (state.follows_table())
			review_.queue(Pulse::interval);
	});
}

void Steering::on_established(const Agreement &agreement)
{
	const Address local = connection_.local_address();
	const auto move = with_paths([&](State &state, PathSet &set) {
		std::optional<Course::Move> made = state.on_established(set, local, now());

		set.server_announces = agreement.peer_announced;
		if (made)
			made->from.remote = with_port(made->from.remote, port_of(state.address));
		return made;
	});

	if (!move)
		return;
	connection_.record().on_moved(move->reason, move->from.local, move->from.remote);
	if (backchannel_.is_enabled())
		requester_.on_callback_path_lost();
}

bool Steering::has_other_paths()
{
	return with_paths([](State &state, PathSet &set) { return state.has_alternatives(set); });
}

bool Steering::on_closed(Failure failure)
{
	const Situation situation = observe();

	return with_paths([&](State &state, PathSet &set) {
		return state.on_closed(set, failure, situation);
	});
}

Prospect Steering::prospect()
{
	const Situation situation = observe();

	return with_paths(
		[&](State &state, PathSet &set) { return state.prospect(set, situation); });
}

// It looks and acts under one lock, which a connection needs in order to come up or to end. So no
// order reaches a later connection than the one that it was meant for.
void Steering::review()
{
	if (edition_seen_.read() != PathTable::edition.read())
		look_up();

	Ref<ServerPaths> server;
	u16 port = 0;
	const Course::Orders orders = with_paths([&](State &state, PathSet &set) {
		Situation situation = observe();

		if (const Connection::Pass channel = connection_.use())
			situation.pulse = pulse_.take(
				*channel, connection_.may_probe() && state.has_alternatives(set),
				situation.load.credits_used != 0);

		const Lifecycle::Phase phase = connection_.phase();
		situation.step_start = phase.since;
		situation.step = phase.state;

		const Course::Orders given = state.review(set, situation);
		requester_.hold_back(given.holds_back);
		if (given.close != Cause::none)
			connection_.fail({given.close});
		if (given.next_look && !state.is_stopped)
			review_.queue(*given.next_look);
		if (state.server)
			server = share(*state.server);
		port = port_of(state.address);
		return given;
	});

	if (!server)
		return;
	for (u32 index = 0; index < server->size(); index++) {
		if ((orders.knocks & 1U << index) != 0)
			Knock::start(xprt_.network(), *server, index, port);
	}
	tell_news(*server, port);
	if (orders.has_begun_to_wait)
		connection_.record().on_move_withheld();
}

// Whichever transport looks first tells it.
void Steering::tell_news(ServerPaths &server, u16 port)
{
	for (u32 index = 0; index < server.size(); index++) {
		const auto news = server.set.with([&](PathSet &set) -> std::optional<Failure> {
			ListedPath &listed = set.paths[index];
			const bool is_down = listed.health.is_down();

			if (std::exchange(listed.is_reported_down, is_down) == is_down)
				return std::nullopt;
			return is_down ? listed.health.last_failure() : Failure{};
		});
		const Path &path = server.path(index);

		if (news)
			connection_.record().on_path_news(path.local, with_port(path.remote, port),
							  *news);
	}
}

void Steering::print(Line &line)
{
	line.field("server", xprt_.address());
	state_.with([&](const State &state) { state.print(line); });
}

} // namespace rpcrdma::client
