// SPDX-License-Identifier: GPL-2.0-only
// A Call's way back: match the Reply, fence the memory, and only then let sunrpc have it.
#include "requester.hpp"

namespace rpcrdma::client {

void Requester::on_reply(Receive &receive, const Header &header)
{
	Call *call = nullptr;
	const Match outcome =
		flight_.with([&](Flight &flight) { return match(flight, receive, header, call); });

	connection_.trace(shim_trace_xprtrdma_reply, header.xid, receive.message().size());
	if (receive.invalidated())
		connection_.trace(shim_trace_xprtrdma_mr_reminv, header.xid, 0);

	switch (outcome) {
	case Match::unknown:
		// For sunrpc's count of bad XIDs. It may know the XID of a Call not yet sent.
		if (const RpcRequest unsent = transport_.pin(header.xid))
			unsent.unpin();
		return connection_.receives().recycle(receive);
	case Match::invalid:
		on_malformed(header.xid);
		[[fallthrough]];
	case Match::duplicate:
		return connection_.receives().recycle(receive);
	case Match::null_call:
		connection_.receives().recycle(receive);
		[[fallthrough]];
	case Match::fence_under_way:
		return follow_grant(header.credits);
	case Match::fence_now:
		follow_grant(header.credits);
		return fence(*call);
	}
}

// RFC 8166 section 4.5: the message is dropped. Its Call, if it has one, goes on waiting.
void Requester::on_malformed(Xid xid)
{
	statistics_.bad_replies++;
	connection_.record().on_rpc_failed(Cause::malformed_message, xid);
}

Requester::Match Requester::match(Flight &flight, Receive &receive, const Header &header,
				  Call *&found)
{
	for (Call &call : flight.calls) {
		if (call.xid != header.xid)
			continue;

		const CallState state = call.machine.state();
		const Result<u32> placed = check_reply(header, call.reply_form, call.offered);

		if (const auto key = receive.invalidated(); key && state == CallState::sent)
			call.exposure.registration().mark_invalid(*key);
		if (!placed && !reduces_ineligible_result(header, call.reply_form, call.offered))
			return Match::invalid;
		if (!call.machine.apply(CallEvent::conclude))
			return Match::duplicate;
		call.answer = {&receive, header.procedure, header.payload, placed.value_or(0),
			       !placed};
		found = &call;
		return state == CallState::withdrawing ? Match::fence_under_way : Match::fence_now;
	}
	if (!flight.null_call || flight.null_call->xid != header.xid)
		return Match::unknown;
	if (!check_reply(header, ReplyForm::short_message, {}))
		return Match::invalid;
	flight.null_call.reset();
	flight.window.give_back();
	return Match::null_call;
}

// Receives are posted before the window widens. If memory is short, the next Reply tries again,
// but only the first holds up the poll for long.
void Requester::follow_grant(Credits grant)
{
	if (grant == last_grant_) [[likely]]
		return;

	const u32 wanted = CreditWindow::usable(grant, credit_request_);
	const shim_effort effort = std::exchange(has_had_grant_, true) ? SHIM_QUICK : SHIM_PATIENT;
	const u32 backed =
		connection_.receives().provide(other_receives_ + wanted, effort) - other_receives_;
	const u32 size = min(wanted, backed);

	flight_.with([&](Flight &flight) { flight.window.resize(size); });
	transport_.show_window(size);
	last_grant_ = size == wanted ? std::optional(grant) : std::nullopt;
}

void Requester::fence(Call &call)
{
	if (!call.exposure.registration().exposed())
		return on_fenced(call);
	connection_.trace(shim_trace_xprtrdma_mr_localinv, call.xid, 0);
	call.fence.submit(*this, connection_.sends());
}

void Fence::submit(Requester &requester, SendQueue &queue)
{
	requester_ = &requester;
	xid_ = call_.xid;
	regions_ = call_.exposure.registration().walk();
	queue.submit(*this);
}

bool Fence::emit(Batch &batch)
{
	const u32 before = batch.size();
	const bool finished = regions_.emit_invalidations(batch);

	requester_->statistics().local_invalidations += batch.size() - before;
	return finished;
}

// After a flush, the teardown settles the Call along with all the others.
void Fence::retire(Outcome outcome)
{
	if (outcome == Outcome::done)
		requester_->on_fenced(call_);
}

void Requester::on_fenced(Call &call)
{
	call.exposure.release(chunk_pools_);

	const CallState state = flight_.with([&](Flight &) {
		// A Call that has concluded stays as it is, until it is settled.
		if (call.machine.state() == CallState::withdrawing)
			call.machine.apply(CallEvent::fenced);
		return call.machine.state();
	});
	if (state == CallState::withdrawn)
		settled_.wake();
	else
		settle(call, state == CallState::settling);
}

// The Call becomes idle before its task wakes, which then finds nothing to wait for. Only the pin
// keeps it from being freed from that moment on.
void Requester::settle(Call &call, bool has_task)
{
	const RpcRequest waiter = has_task && call.answer.receive ? pin(call) : RpcRequest();
	Result<u32> length = 0;

	if (waiter) {
		length = call.place_reply(XdrBuffer(waiter.describe().receive),
					  statistics_.reply_bytes_copied);
		statistics_.bytes_placed += call.answer.placed;
		connection_.trace(shim_trace_xprtrdma_complete, call.xid, length.value_or(0));
	}
	if (!length) [[unlikely]] {
		const bool refused = call.answer.procedure == Procedure::error;

		statistics_.bad_replies++;
		connection_.record().on_rpc_failed(
			refused ? Cause::call_refused : Cause::malformed_message, call.xid);
	}
	if (Receive *receive = std::exchange(call.answer.receive, nullptr))
		connection_.receives().recycle(*receive);

	flight_.with([&](Flight &flight) {
		check(call.machine.apply(CallEvent::settled));
		flight.calls.remove(call);
		flight.window.give_back();
	});
	if (waiter)
		waiter.finish(length);
	else if (has_task)
		settled_.wake();
	else
		call.go_home();
}

// A request that was encoded again while the connection closed may have a different layout from
// the one that the server filled. It is about to be resent anyway.
RpcRequest Requester::pin(const Call &call)
{
	const RpcRequest waiter = transport_.pin(call.xid);

	if (!waiter)
		return {};
	if (waiter == call.request &&
	    (call.answer.placed == 0 || waiter.describe().receive.head_length == call.reply_head))
		return waiter;
	waiter.unpin();
	return {};
}

} // namespace rpcrdma::client
