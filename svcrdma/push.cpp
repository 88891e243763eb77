// SPDX-License-Identifier: GPL-2.0-only
#include "push.hpp"

#include <rpcrdma/kernel/report.hpp>

namespace rpcrdma::server {

Result<> Push::init(const Recipe &recipe)
{
	home_ = recipe.home;
	connection_ = recipe.connection;
	return mapping_.init(entries(recipe));
}

Result<> Push::prepare(const ReplyPlan &plan, const XdrBuffer &reply, Message &send,
		       ConstBytes bytes)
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
	send_ = &send;
	writes_ = WriteWalk(*header);
	xid_ = header->xid;
	connection_->trace(shim_trace_svcrdma_post_write, xid_,
			   reply.length() - (plan.is_long() ? 0 : plan.remainder_length()));
	return Done{};
}

// In the order of the header: the Write list, then the Reply chunk.
Result<> Push::hold(const ReplyPlan &plan, const XdrBuffer &reply)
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

Result<> Push::start()
{
	TRY(mapping_.map(connection_->device(), SHIM_TO_DEVICE));
	cursor_ = Mapping::Cursor(mapping_);
	connection_->sends().submit(*this, send_);
	return Done{};
}

void Push::abandon()
{
	send_->retire(Outcome::flushed);
	retire(Outcome::flushed);
}

bool Push::emit(Batch &batch)
{
	u32 segments = 0;

	while (!writes_.done() && batch.has_room()) {
		const u32 length = batch.add_transfer(SHIM_OP_WRITE, writes_.target(), cursor_,
						      connection_->queues().write_sges);

		segments += length == writes_.target().length ? 1 : 0;
		writes_.advance(length);
	}
	count(SHIM_COUNT_WRITES, segments);
	return writes_.done();
}

void Push::retire(Outcome)
{
	mapping_.clear();
	home_->put(*this);
}

} // namespace rpcrdma::server
