// SPDX-License-Identifier: GPL-2.0-only
#include "write_chunks.hpp"

#include <rpcrdma/kernel/settings.hpp>

namespace rpcrdma::server {

Result<> WriteChunks::init(const Config &config)
{
	connection_ = config.connection;
	channel_ = config.channel;
	return mapping_.init(entries(config));
}

Result<> WriteChunks::prepare(const ReplyPlan &plan, const XdrBuffer &reply, ConstBytes bytes)
{
	const Result<Header, Rejection> header = decode_header(bytes);

	if (!check(bool(header))) {
		connection_->fail({Cause::broken_invariant});
		return Errno::io;
	}
	if (const Result<> held = hold(plan, reply); !held) {
		mapping_.clear();
		return held;
	}
	writes_ = WriteWalk(*header);
	xid_ = header->xid;
	connection_->trace(shim_trace_svcrdma_post_write, xid_,
			   reply.length() - (plan.is_long() ? 0 : plan.remainder_length()));
	return Done{};
}

// In the order of the header: the Write list, then the Reply chunk.
Result<> WriteChunks::hold(const ReplyPlan &plan, const XdrBuffer &reply)
{
	Result<> added = Done{};
	const auto add = [&](Range range) {
		if (added)
			added = mapping_.add_and_hold(reply, range);
	};

	for (const Range &item : plan.placed())
		add(item);
	if (plan.is_long())
		plan.for_each_remainder(add);
	return added;
}

Result<> WriteChunks::start()
{
	TRY(mapping_.map(channel_->domain(), SHIM_TO_DEVICE));
	cursor_ = Mapping::Cursor(mapping_);
	channel_->sends().submit(*this, send_.leak());
	return Done{};
}

void WriteChunks::abandon()
{
	send_.reset();
	retire(Outcome::flushed);
}

bool WriteChunks::emit(Batch &batch)
{
	u32 segments = 0;

	while (!writes_.done() && batch.has_room()) {
		const u32 length = batch.add_transfer(SHIM_OP_WRITE, writes_.target(), cursor_,
						      channel_->queues().write_sges);

		segments += length == writes_.target().length ? 1 : 0;
		writes_.advance(length);
	}
	count(SHIM_COUNT_WRITES, segments);
	return writes_.done();
}

void WriteChunks::retire(Outcome)
{
	mapping_.clear();
	recycle();
}

} // namespace rpcrdma::server
