// SPDX-License-Identifier: GPL-2.0-only
// A connection's part in /proc/net/rpcrdma: its line in the list, and its closing by an admin.
#include <rpcrdma/rdma/connection.hpp>

namespace rpcrdma {
namespace {

// In the order of ConnectionState.
constexpr const char *state_names[] = {
	"idle",	     "resolving_address", "resolving_route", "connecting",
	"accepting", "established",	  "closing",
};

Traffic traffic_of(const ChannelUsage &channel, const RpcUsage &used)
{
	return {used.rpcs, channel.counters.bytes_sent + used.bytes_readable,
		channel.counters.bytes_received + used.bytes_placed, used.stalls};
}

} // namespace

ChannelUsage Connection::usage() const
{
	return totals_.with([](const Totals &totals) {
		ChannelUsage usage = totals.latest ? totals.latest->usage() : ChannelUsage{};

		usage.counters.add(totals.earlier);
		return usage;
	});
}

// What was agreed holds only while the connection is established.
void Connection::print_status(Line &line)
{
	const Pass pass = use();
	const Agreement agreed = pass ? pass->agreement() : Agreement{0, 0};
	const Lifecycle::Phase phase = lifecycle_.phase();
	const ChannelUsage channel = usage();
	const RpcUsage used = owner_.usage(channel);
	const Traffic traffic = traffic_of(channel, used);
	const Instant time = now();

	line.field("state", state_names[u32(phase.state)]);
	line.field("state_ms", time.since(phase.since).ms);
	if (used.transport_id)
		line.field("xprt", *used.transport_id);
	line.field("inline_send", agreed.send_threshold);
	line.field("inline_receive", agreed.receive_threshold);
	line.field("remote_invalidation", u32(agreed.remote_invalidation));
	line.field("credits", pass ? used.credits : 0).field("credits_used", used.credits_used);
	line.field("oldest_call_ms", time.since(used.oldest_call.value_or(time)).ms);
	line.field("rpcs_waiting", used.rpcs_waiting).field("rpcs", used.rpcs);
	line.field("bytes_sent", traffic.bytes_sent)
		.field("bytes_received", traffic.bytes_received);
	line.field("stalls", used.stalls)
		.field("send_queue_stalls", channel.counters.send_queue_stalls);
	line.field("mrs", channel.regions.objects).field("mrs_used", channel.regions.in_use);
	line.field("memory", used.memory + channel.memory);
	line.field("budget_used", used.budget_used).field("budget_awaited", used.budget_awaited);
	line.field("set_credits", used.most_credits);
	if (pass) {
		attempt().handshake.print_settings(line);
		attempt().watchdog.print(line);
	}
	owner_.print_more(line);
}

StatusSource::Reading Connection::take_reading(Latencies &latencies)
{
	const ChannelUsage channel = usage();
	const RpcUsage used = owner_.usage(channel);

	owner_.take_latencies(latencies);
	return {traffic_of(channel, used), used.oldest_call};
}

// An attempt to connect is left alone, since some servers must not find a request withdrawn.
//
// Only a Call makes a client bind its callbacks to a new connection, and nfsd revokes a delegation
// that it cannot recall meanwhile. So such a connection ends with a Call that must be sent again.
// No Call may ever come, and so a second request is carried out at once.
Result<> Connection::close_for_admin()
{
	constexpr Duration stalled_after = seconds(1);
	const Pass pass = use();

	if (!pass)
		return Done{};

	const std::optional<Instant> oldest_call = owner_.usage(usage()).oldest_call;
	if (owner_.carries_callbacks() && closes_with_next_call_.read() == 0 &&
	    !(oldest_call && now().since(*oldest_call) >= stalled_after)) {
		closes_with_next_call_.write(1);
		return Errno::in_progress;
	}
	fail({Cause::closed_by_admin});
	return Done{};
}

// Recalls come in bursts, and each makes the client send a Call.
bool Connection::close_unless_amid_callbacks()
{
	constexpr Duration end_of_a_burst = seconds(1);
	const u32 last_callback_ms = last_callback_ms_.read();

	if (u32(now().ms) - last_callback_ms < end_of_a_burst.ms)
		return false;
	fail({Cause::closed_by_admin});
	return true;
}

} // namespace rpcrdma
