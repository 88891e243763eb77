// SPDX-License-Identifier: GPL-2.0-only
// A connection's part of its line in /proc/net/rpcrdma/connections.
#include <rpcrdma/core/connection.hpp>

namespace rpcrdma {
namespace {

// In the order of ConnectionState.
constexpr const char *state_names[] = {
	"idle",	     "resolving_address", "resolving_route", "connecting",
	"accepting", "established",	  "closing",
};

} // namespace

// Counters run on over reconnects. What was agreed holds only while the gate is open.
void Connection::print_status(Line &line)
{
	const Gate::Pass pass = use();
	const Agreement agreed = pass ? agreement_ : Agreement{0, 0};
	const Lifecycle::Phase phase = lifecycle_.phase();
	const SendQueue::Usage sent = sends_.usage();
	const ReceiveQueue::Usage received = receives_.usage();
	const PoolUsage regions = regions_.usage();
	const Role::Usage used = role_.usage();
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
	line.field("bytes_sent", sent.bytes_sent + used.bytes_readable);
	line.field("bytes_received", received.bytes + sent.bytes_read + used.bytes_placed);
	line.field("stalls", used.stalls).field("send_queue_stalls", sent.stalls);
	line.field("mrs", regions.objects).field("mrs_used", regions.in_use);
	line.field("memory",
		   used.memory + received.memory + messages_.usage().memory + regions.memory);
}

} // namespace rpcrdma
