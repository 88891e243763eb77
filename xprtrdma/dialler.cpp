// SPDX-License-Identifier: GPL-2.0-only
#include "dialler.hpp"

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

Dialler::Dialler(const RpcTransport &transport, Connection &connection)
	: transport_(transport), connection_(connection)
{
	dial_.bind<&Dialler::dial>(*this, SHIM_WQ_COMPLETION, "rpcrdma_dial");
}

void Dialler::on_device_added()
{
	devices_added.add(1);
}

// The address is read afresh: rpcbind or the admin may have changed it.
Result<> Dialler::ask(const Connection::Terms &terms, Inquirer *inquirer)
{
	const Address server = transport_.address();

	return state_.with([&](State &state) -> Result<> {
		if (state.stage == Stage::ready) {
			state.stage = Stage::connected;
			transport_.set_connected(now().since(state.dialled_at));
			transport_.wake_connecting_tasks();
			return Done{};
		}
		if (inquirer &&
		    inquirer->failures_seen.value_or(state.failures) != state.failures) {
			inquirer->failures_seen.reset();
			return state.last_error;
		}
		if (inquirer) {
			inquirer->failures_seen = state.failures;
			state.has_inquirer = true;
		}
		if (!shim_address_same_host(&server, &state.server))
			state.pacing.forget_server();
		state.server = server;
		state.terms = terms;
		if (state.stage == Stage::stopped) {
			state.stage = Stage::wanted;
			dial_.queue();
		}
		return Done{};
	});
}

bool Dialler::stop()
{
	const Stage stage = state_.with(
		[](State &state) { return std::exchange(state.stage, Stage::stopped); });

	dial_.cancel();
	return stage == Stage::ready || stage == Stage::connected;
}

// Waits in short steps, since a new device changes matters.
void Dialler::dial()
{
	const std::optional<Order> order = state_.with(next_order);

	if (!order)
		return;
	connection_.record().aim(order->server, order->wait);
	if (order->wait != Duration{})
		return dial_.queue(min(order->wait, ConnectPacing::eager_interval));
	connection_.connect(transport_.network(), order->server, order->terms,
			    transport_.carries_swap());
}

std::optional<Dialler::Order> Dialler::next_order(State &state)
{
	if (state.stage != Stage::wanted || !state.connection_is_idle)
		return std::nullopt;
	if (const u32 added = devices_added.read();
	    std::exchange(state.devices_seen, added) != added)
		state.pacing.end_outage();

	const Instant time = now();
	Order order = {state.server, state.terms, state.pacing.wait(time)};
	if (order.wait != Duration{})
		return order;

	state.pacing.attempt(time);
	state.handshake_timeout = order.terms.handshake_timeout =
		state.pacing.handshake_timeout(std::exchange(state.has_inquirer, false));
	state.stage = Stage::dialling;
	state.connection_is_idle = false;
	state.dialled_at = time;
	return order;
}

// A task notices only when it wakes that its time is up, or its transport removed.
void Dialler::on_setup_tick()
{
	state_.with([this](State &state) {
		if (state.stage == Stage::dialling)
			transport_.wake_connecting_tasks();
	});
}

// sunrpc learns of it from the next task that asks, which holds the send lock.
void Dialler::on_established()
{
	state_.with([this](State &state) {
		state.pacing.on_connected(connection_.agreement().peer_announced);
		if (state.stage != Stage::dialling)
			return;
		state.stage = Stage::ready;
		transport_.wake_connecting_tasks();
	});
}

void Dialler::on_closed(Failure failure)
{
	state_.with([&](State &state) {
		state.connection_is_idle = true;
		if (state.stage == Stage::wanted)
			dial_.queue();
		if (state.stage != Stage::dialling)
			return;

		const bool gave_up = failure.cause == Cause::handshake_timeout;
		const bool was_hurried =
			state.handshake_timeout == ConnectPacing::hurried_handshake;
		if (failure.cause == Cause::rejected)
			state.pacing.on_refusal(now());
		else if (gave_up)
			state.pacing.on_silence();
		if (const auto error = connect_error(failure); error && !(gave_up && was_hurried)) {
			state.failures++;
			state.last_error = *error;
		}
		state.stage = Stage::stopped;
		transport_.wake_connecting_tasks();
	});
}

} // namespace rpcrdma::client
