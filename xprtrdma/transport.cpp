// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/kernel/settings.hpp>

#include "transport.hpp"

namespace rpcrdma::client {

// With Calls outstanding. The device then needs about 4 s to give up on a vanished server.
constexpr Duration probe_after = seconds(2);
constexpr u32 fixed_receives = Backchannel::credits + ReceiveQueue::batch_size;
constexpr Duration idle_timeout = seconds(5 * 60);
constexpr u32 max_preallocated_slots = 128;

Result<> Transport::open(xprt_create *arguments)
{
	slots_ = current_value(rpcrdma_settings.client_slots);
	TRY(calls_.open(slots_));
	TRY(backchannel_.open());
	TRY(xprt_.create(
		arguments,
		{slots_, min(slots_, max_preallocated_slots), max_payload, idle_timeout.ms}, this));
	connection_.record().open(xprt_.network(), Side::client);
	connection_.record().note_next_attempt(xprt_.address(), {});
	return Done{};
}

void Transport::close()
{
	connector_.stop();
	steering_.stop();
	connection_.close_for_good();
	connection_.record().close();
}

Result<> Transport::connect(Call &call, bool wants_reason)
{
	const Connection::Config config = {
		.offer = {current_value(rpcrdma_settings.client_send_size),
			  current_value(rpcrdma_settings.client_receive_size)},
		.channel = {.queues = {.wanted_receives = slots_ + fixed_receives,
				       .min_receives = 1 + fixed_receives},
			    .receive_kind = Receive::Kind::of<Receive>()},
	};

	steering_.set_mount(call.request.mount());
	return connector_.request_connection(config, wants_reason ? &call.soft_connect : nullptr);
}

// An attempt to connect ends in its own time, which on iWARP is TCP's.
void Transport::disconnect()
{
	if (connector_.stop())
		connection_.fail_and_wait({Cause::closed_locally});
	else
		connection_.fail({Cause::closed_locally});
}

SetupResult<> Transport::prepare(Channel &channel)
{
	backchannel_.prepare();
	return requester_.prepare(channel, slots_, Backchannel::credits);
}

void Transport::on_setup_tick()
{
	steering_.follow_table();
	connector_.on_setup_tick();
}

void Transport::on_established(const Agreement &agreement)
{
	steering_.on_established(agreement);
	backchannel_.on_established(agreement);
	connector_.on_established(agreement);
}

Pace Transport::on_tick(Watchdog &watchdog, bool)
{
	steering_.follow_table();
	if (requester_.check_deadlines())
		watchdog.probe_if_quiet_for(probe_after);
	return Pace::go_on;
}

void Transport::trim_pools()
{
	calls_.trim();
	requester_.trim_pools();
	backchannel_.trim_pools();
}

// sunrpc answers by closing, which waits for the teardown. So this cannot hit a later connection.
void Transport::on_closing(bool was_established)
{
	if (was_established)
		xprt_.force_disconnect();
}

void Transport::on_drained()
{
	requester_.on_drained();
	backchannel_.on_drained();
	calls_.shrink();
}

void Transport::on_closed(Failure failure)
{
	connector_.on_closed(failure, steering_.on_closed(failure));
}

RpcUsage Transport::usage(const ChannelUsage &) const
{
	const PoolUsage calls = calls_.usage();
	RpcUsage usage = requester_.usage();

	usage.most_credits = slots_;
	usage.transport_id = xprt_.id();
	usage.rpcs_waiting = max(calls.in_use, usage.credits_used) - usage.credits_used;
	usage.memory += sizeof(Transport) + calls.memory + backchannel_.memory();
	return usage;
}

} // namespace rpcrdma::client
