// SPDX-License-Identifier: GPL-2.0-only
#include "connector.hpp"

#include "steering.hpp"

namespace rpcrdma::client {
namespace {

constinit Atomic devices_added;

// Each of these fails a soft connect, such as the first contact of a mount. None fails a hard
// one, as -ENOMEM or -ENODEV would.
std::optional<Errno> connect_error(Failure failure)
{
	switch (failure.cause) {
	case Cause::address_unresolved:
	case Cause::unsuitable_device:
		return Errno::protocol;
	case Cause::route_unresolved:
	case Cause::unreachable:
	case Cause::handshake_timeout:
		return Errno::unreachable;
	case Cause::rejected:
		return failure.code == SHIM_REJECT_STALE ? std::nullopt
							 : std::optional(Errno::refused);
	default:
		return std::nullopt;
	}
}

} // namespace

Connector::Connector(const RpcTransport &xprt, Connection &connection, Steering &steering)
	: xprt_(xprt), connection_(connection), steering_(steering)
{
	connect_.bind<&Connector::try_to_connect>(*this, SHIM_WQ_COMPLETION, "rpcrdma_connect");
}

// The address is read afresh: rpcbind or the admin may have changed it.
Result<> Connector::request_connection(const Connection::Config &config, SoftConnect *soft_connect)
{
	const Address server = xprt_.address();

	return state_.with([&](State &state) -> Result<> {
		if (state.stage == Stage::ready) {
			state.stage = Stage::connected;
			xprt_.set_connected(now().since(state.attempt_start));
			xprt_.wake_connecting_tasks();
			return Done{};
		}
		if (soft_connect &&
		    soft_connect->failures_seen.value_or(state.failures) != state.failures) {
			soft_connect->failures_seen.reset();
			return state.last_error;
		}
		if (soft_connect) {
			soft_connect->failures_seen = state.failures;
			state.has_soft_connect = true;
		}
		if (!same_host(server, state.server))
			state.pacing.forget_server();
		state.server = server;
		state.config = config;
		if (state.stage == Stage::stopped) {
			state.stage = Stage::wanted;
			connect_.queue();
		}
		return Done{};
	});
}

bool Connector::stop()
{
	const Stage stage = state_.with(
		[](State &state) { return std::exchange(state.stage, Stage::stopped); });

	connect_.cancel();
	return stage == Stage::ready || stage == Stage::connected;
}

// Waits in short steps, since a new device or a mended path changes matters.
void Connector::try_to_connect()
{
	const Prospect prospect = steering_.prospect();

	if (prospect == Prospect::sits_out)
		return connect_.queue(ConnectPacing::eager_interval);

	const std::optional<NextAttempt> next = state_.with(
		[&](State &state) { return plan_attempt(state, prospect == Prospect::good); });

	if (!next)
		return;
	if (next->wait != Duration{}) {
		connection_.record().note_next_attempt(next->server, next->wait);
		return connect_.queue(min(next->wait, ConnectPacing::eager_interval));
	}

	Destination destination = {xprt_.network(), next->server, next->handshake_timeout,
				   xprt_.carries_swap()};
	connection_.record().count_for(next->server);
	steering_.direct(destination);
	connection_.record().note_next_attempt(destination.server, {});
	connection_.connect(destination, next->config);
}

std::optional<Connector::NextAttempt> Connector::plan_attempt(State &state, bool has_working_path)
{
	if (state.stage != Stage::wanted || !state.connection_is_idle)
		return std::nullopt;
	if (const u32 added = devices_added.read();
	    std::exchange(state.devices_seen, added) != added || has_working_path)
		state.pacing.end_outage();

	const Instant time = now();
	NextAttempt next = {state.server, state.config, state.pacing.wait(time)};
	if (next.wait != Duration{})
		return next;

	state.pacing.attempt(time, shim_random());
	state.handshake_timeout = next.handshake_timeout =
		state.pacing.handshake_timeout(std::exchange(state.has_soft_connect, false));
	state.stage = Stage::connecting;
	state.connection_is_idle = false;
	state.attempt_start = time;
	return next;
}

// A task notices only when it wakes that its time is up, or its transport removed.
void Connector::on_setup_tick()
{
	state_.with([this](State &state) {
		if (state.stage == Stage::connecting)
			xprt_.wake_connecting_tasks();
	});
}

// sunrpc learns of it from the next task that asks, which holds the send lock.
void Connector::on_established(const Agreement &agreement)
{
	state_.with([&](State &state) {
		state.pacing.on_connected(agreement.peer_announced);
		if (state.stage != Stage::connecting)
			return;
		state.stage = Stage::ready;
		xprt_.wake_connecting_tasks();
	});
}

void Connector::on_closed(Failure failure, bool has_path_to_try)
{
	state_.with([&](State &state) {
		state.connection_is_idle = true;
		if (state.stage == Stage::wanted)
			connect_.queue();
		if (state.stage != Stage::connecting)
			return;

		const bool gave_up = failure.cause == Cause::handshake_timeout;
		const bool was_hurried =
			state.handshake_timeout == ConnectPacing::hurried_handshake;
		if (failure.cause == Cause::rejected)
			state.pacing.on_refusal(now());
		else if (gave_up)
			state.pacing.on_silence();
		if (const auto error = connect_error(failure);
		    error && !(gave_up && was_hurried) && !has_path_to_try) {
			state.failures++;
			state.last_error = *error;
		}
		state.stage = Stage::stopped;
		xprt_.wake_connecting_tasks();
	});
}

} // namespace rpcrdma::client

void rpcrdma_device_added()
{
	rpcrdma::client::devices_added.add(1);
}
