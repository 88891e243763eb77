// SPDX-License-Identifier: GPL-2.0-only
// The line in mountstats.
#include "transport.hpp"

namespace rpcrdma::client {

// The order is what nfs-utils expects. The zeroes are columns that no kernel fills any more.
void Transport::fill_mountstats(Span<u64> fields) const
{
	const RpcTransport::Counters core = xprt_.counters();
	const ChannelCounters device = path_.counters();
	const Statistics &ours = statistics_;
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
		calls_.buffer_growth(),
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
	for (u32 column = 0; column < fields.size(); column++)
		fields[column] = columns[column];
}

} // namespace rpcrdma::client
