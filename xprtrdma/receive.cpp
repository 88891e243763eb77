// SPDX-License-Identifier: GPL-2.0-only
// A Call's way back: match the Reply, fence the memory, and only then let sunrpc have it.
#include <rpcrdma/proto/session.hpp>

#include "transport.hpp"

namespace rpcrdma::client {
namespace {

// sunrpc refuses a Reply that ends off a word. Some servers leave out or miscount the pad of their
// last item, which it never reads.
u32 in_whole_words(u32 length, const XdrBuffer &reply)
{
	return min(padded(length), reply.length() / word_size * word_size);
}

} // namespace

IN_ONE_PIECE void Transport::on_messages(Channel &channel, List<Receive> &messages)
{
	messages.hand_over_each([&](Receive &message) { on_receive(channel, message); });
}

void Transport::on_receive(Channel &channel, Receive &receive)
{
	const bool decoded = decode_header(receive.message(), header_);

	if (decoded && !Backchannel::is_callback(header_)) [[likely]]
		return requester_.on_reply(channel, receive, header_);
	if (decoded)
		return backchannel_.on_call(channel, receive);
	requester_.on_malformed(Rejection::of(receive.message()).xid);
	receive.recycle();
}

// Credits and buffers may have come back, so a stalled sender gets another try.
void Transport::on_batch_end(Channel &channel)
{
	backchannel_.admit_waiting(channel);
	progress_.add(1);
	xprt_.resume();
}

void Requester::on_reply(Channel &channel, Receive &receive, const Header &header)
{
	Call *call = nullptr;
	const Match outcome = outstanding_.with([&](OutstandingCalls &outstanding) {
		return match(outstanding, receive, header, call);
	});

	connection_.trace(shim_trace_xprtrdma_reply, header.xid, receive.message().size());
	if (receive.invalidated())
		connection_.trace(shim_trace_xprtrdma_mr_reminv, header.xid, 0);

	switch (outcome) {
	case Match::unknown:
		// For sunrpc's count of bad XIDs. It may know the XID of a Call not yet sent.
		if (const RpcRequest unsent = xprt_.pin(header.xid))
			unsent.unpin();
		return receive.recycle();
	case Match::invalid:
		on_malformed(header.xid);
		[[fallthrough]];
	case Match::duplicate:
		return receive.recycle();
	case Match::null_call:
		receive.recycle();
		[[fallthrough]];
	case Match::fence_under_way:
		return follow_grant(channel, header.credits);
	case Match::fence_now:
		follow_grant(channel, header.credits);
		return fence(channel, *call);
	case Match::fenced:
		follow_grant(channel, header.credits);
		if (!call->chunks.empty())
			call->chunks.unmap();
		return complete(*call, true);
	}
}

// RFC 8166 section 4.5: the message is dropped. Its Call, if it has one, goes on waiting.
void Requester::on_malformed(Xid xid)
{
	statistics_.bad_replies++;
	connection_.record().on_rpc_failed(Cause::malformed_message, xid);
}

Requester::Match Requester::match(OutstandingCalls &outstanding, Receive &receive,
				  const Header &header, Call *&found)
{
	for (Call &call : outstanding.calls) {
		if (call.xid != header.xid)
			continue;

		const CallState state = outstanding.state_of(call);
		const Result<u32> placed = check_reply(header, call.reply_form, call.offered);

		if (const auto key = receive.invalidated(); key && state == CallState::sent)
			call.chunks.registration().mark_invalid(*key);
		if (!placed && !reduces_ineligible_result(header, call.reply_form, call.offered))
			return Match::invalid;
		if (!outstanding.apply(call, CallEvent::answered_or_lost))
			return Match::duplicate;
		call.reply.receive = &receive;
		call.reply.procedure = header.procedure;
		call.reply.inline_bytes = header.payload;
		call.reply.placed = placed.value_or(0);
		call.reply.wrongly_reduced = !placed;
		found = &call;
		if (state == CallState::sent && !call.chunks.registration().exposed()) [[likely]]
			return Match::fenced;
		return state == CallState::cancelling ? Match::fence_under_way : Match::fence_now;
	}
	if (!outstanding.null_call || outstanding.null_call->xid != header.xid)
		return Match::unknown;
	if (!check_reply(header, ReplyForm::short_message, {}))
		return Match::invalid;
	outstanding.null_call.reset();
	outstanding.window.give_back();
	return Match::null_call;
}

void Requester::follow_grant(Channel &channel, Credits grant)
{
	if (grant != current_.last_grant)
		resize_window(channel, grant);
}

// Receives are posted before the window widens. If memory is short, the next Reply tries again,
// but only the first holds up the poll for long.
void Requester::resize_window(Channel &channel, Credits grant)
{
	const u32 wanted = CreditWindow::usable(grant, current_.credit_request);
	const shim_effort effort =
		std::exchange(current_.has_had_grant, true) ? SHIM_QUICK : SHIM_PATIENT;
	const u32 backed = channel.receives().provide(current_.other_receives + wanted, effort) -
			   current_.other_receives;
	const u32 size = min(wanted, backed);

	outstanding_.with([&](OutstandingCalls &outstanding) {
		outstanding.window.resize(size);
		outstanding.orphaned_at.reset(); // since a path that it allowed works
	});
	xprt_.show_window(size);
	current_.last_grant = size == wanted ? std::optional(grant) : std::nullopt;
}

void Requester::fence(Channel &channel, Call &call)
{
	if (!call.chunks.registration().exposed())
		return on_fenced(call);
	connection_.trace(shim_trace_xprtrdma_mr_localinv, call.xid, 0);
	call.invalidation.submit(*this, channel.sends());
}

void LocalInvalidation::submit(Requester &requester, SendQueue &queue)
{
	requester_ = &requester;
	xid_ = call_.xid;
	regions_ = call_.chunks.registration().walk();
	queue.submit(*this);
}

// After a flush, the teardown completes the Call along with all the others.
void LocalInvalidation::retire(Outcome outcome)
{
	if (outcome == Outcome::done)
		requester_->on_fenced(call_);
}

void Requester::on_fenced(Call &call)
{
	call.chunks.unmap();

	const CallState state = outstanding_.with([&](OutstandingCalls &outstanding) {
		// A Call that is answered or lost stays as it is, until it is completed.
		if (outstanding.state_of(call) == CallState::cancelling)
			outstanding.apply(call, CallEvent::fenced);
		return outstanding.state_of(call);
	});
	if (state == CallState::cancelled)
		call_fenced_.wake();
	else
		complete(call, state == CallState::completing);
}

// The Call becomes idle before its task wakes, which then finds nothing to wait for. Only the pin
// keeps it from being freed from that moment on.
void Requester::complete(Call &call, bool has_task)
{
	const RpcRequest waiter = call.request;
	const std::optional<Result<u32>> length =
		has_task && call.reply.receive ? pin_and_place(call) : std::nullopt;

	call.is_unanswered = !call.reply.receive;
	if (Receive *receive = std::exchange(call.reply.receive, nullptr))
		receive->recycle();

	outstanding_.with([&](OutstandingCalls &outstanding) {
		check(outstanding.apply(call, CallEvent::completed));
		outstanding.calls.remove(call);
		outstanding.window.give_back();
		if (length) [[likely]] {
			outstanding.latency.add(waiter.round_trip_ns());
		} else if (has_task) {
			call.is_lost = true;
			outstanding.lost.push_back(call);
		} else {
			outstanding.untie(call);
		}
	});
	if (length)
		waiter.finish(*length);
	else if (has_task)
		call_fenced_.wake();
	else
		call.recycle();
}

// Returns the length of the Reply, or nothing if no request waits for it. One that was encoded
// again while the connection closed may have a different layout from the one that the server
// filled. It is about to be resent anyway.
std::optional<Result<u32>> Requester::pin_and_place(const Call &call)
{
	const RpcRequest waiter = xprt_.pin(call.xid);

	if (!waiter)
		return std::nullopt;

	const XdrBuffer into = waiter.reply_buffer();
	if (waiter != call.request ||
	    (call.reply.placed != 0 && into.head().length != call.reply_head)) {
		waiter.unpin();
		return std::nullopt;
	}

	const Result<u32> length = call.place_reply(into, statistics_.reply_bytes_copied);
	statistics_.bytes_placed += call.reply.placed;
	connection_.trace(shim_trace_xprtrdma_complete, call.xid, length.value_or(0));
	if (!length) [[unlikely]] {
		const bool refused = call.reply.procedure == Procedure::error;

		statistics_.bad_replies++;
		connection_.record().on_rpc_failed(
			refused ? Cause::call_refused : Cause::malformed_message, call.xid);
	} else if (has_lost_callback_path_.read() != 0) [[unlikely]] {
		tell_of_lost_callback_path(call, *length);
	}
	return length;
}

// Under krb5i and krb5p the server makes NFS bind each new connection.
void Requester::tell_of_lost_callback_path(const Call &call, u32 reply_length)
{
	const RequestDescription request = call.request.describe();
	const Bytes head = XdrBuffer(request.receive).head_bytes().first(reply_length);

	if (!request.payload_wrapped && report_callback_path_down(head))
		has_lost_callback_path_.write(0);
}

// What does not fit is cut off, as on a socket.
Result<u32> Call::place_reply(const XdrBuffer &into, u64 &bytes_copied) const
{
	if (reply.procedure == Procedure::error || reply.wrongly_reduced)
		return Errno::io;
	if (reply.procedure == Procedure::no_message)
		return in_whole_words(reply.placed, into);
	// FreeBSD sends a small item inline although it has a Write chunk.
	if (reply.placed == 0) {
		const u32 length = into.write(0, reply.inline_bytes);

		bytes_copied += overlap({0, length}, into.pages()).length;
		return in_whole_words(length, into);
	}
	return place_around_item(into);
}

// The item is already at the start of the pages. The head must end exactly there, or sunrpc would
// shift it. Head and tail are one piece of memory, so the head can also grow.
Result<u32> Call::place_around_item(const XdrBuffer &into) const
{
	const ConstBytes bytes = reply.inline_bytes;
	const u32 item = min(reply.placed, into.pages().length); // the rest is the pad, or more
	const u32 position = locate_placed_item(bytes, item, into.head().length);
	if (position > into.head().length + into.tail().length)
		return Errno::io;
	request.set_reply_head(position);

	const XdrBuffer fitted = into.with_head_length(position);
	const u32 item_end = position + padded(item);
	fitted.write(0, bytes.first(position));
	if (position >= bytes.size()) [[likely]]
		return item_end;
	return item_end + fitted.write(item_end, bytes.after(position));
}

} // namespace rpcrdma::client
