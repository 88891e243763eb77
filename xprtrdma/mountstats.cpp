// SPDX-License-Identifier: GPL-2.0-only
// The line in mountstats.
#include "transport.hpp"

using namespace rpcrdma;

// The order is what nfs-utils expects. The zeroes are columns that no kernel fills any more.
void rpcrdma_client_statistics(rpcrdma_client *client, u64 *fields)
{
	client::Transport &transport = client::Transport::of(client);
	const RpcTransport::Counters core = transport.xprt().counters();
	const ChannelCounters device = transport.counters();
	const client::Statistics &ours = transport.statistics();
	const u64 columns[] = {
		0, // the source port
		core.binds,
		core.connects,
		core.connect_seconds,
		core.idle_seconds,
		core.sends,
		core.receives,
		core.bad_xids,
		core.in_flight_sum,
		core.backlog_sum,
		ours.read_segments,
		ours.write_segments,
		ours.reply_segments,
		ours.bytes_writable,
		ours.bytes_placed,
		ours.call_bytes_copied,
		ours.reply_bytes_copied,
		transport.calls().buffer_growth(),
		ours.failed_calls,
		ours.bad_replies,
		ours.long_calls,
		0,
		0,
		device.regions_made,
		device.local_invalidations,
		ours.calls_postponed,
		0,
	};

	static_assert(sizeof(columns) == SHIM_MOUNTSTATS_FIELDS * sizeof(u64));
	__builtin_memcpy(fields, columns, sizeof(columns));
}
