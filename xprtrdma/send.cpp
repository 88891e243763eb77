// SPDX-License-Identifier: GPL-2.0-only
// A Call's way out. sunrpc's send lock admits one sender at a time.
#include "requester.hpp"

namespace rpcrdma::client {
namespace {

// RFC 8166 section 8.2.2.3: what GSS has wrapped moves only as a whole.
MessageShape shape_of(const RequestDescription &request, const shim_xdr &buffer, bool eligible)
{
	return {buffer.head_length, buffer.page_length, buffer.tail_length,
		eligible && !request.payload_wrapped && buffer.page_length != 0};
}

MessageShape call_shape(const RequestDescription &request)
{
	return shape_of(request, request.send, request.send_pages_eligible);
}

MessageShape largest_reply(const Call &call, const RequestDescription &request)
{
	MessageShape reply = shape_of(request, request.receive, request.receive_pages_eligible);

	reply.spill = max(call.largest_result, reply.pages) - reply.pages;
	return reply;
}

} // namespace

// Not when it is sent: a request that waited for pages then would hold up all that are behind it.
Result<> Requester::prepare_reply(RpcRequest request)
{
	const RequestDescription description = request.describe();
	Call &call = Call::of(request);

	if (description.receive_pages_sparse)
		TRY(XdrBuffer(description.receive).allocate_missing_pages());
	if (call.largest_result == 0) [[likely]]
		return Done{};
	return call.spill.provide(largest_reply(call, description).spill);
}

Result<> Requester::send(RpcRequest request)
{
	Call &call = Call::of(request);
	const Result<> admitted = flight_.with([&](Flight &flight) -> Result<> {
		if (call.machine.state() != CallState::idle)
			return Errno::not_connected;
		return flight.window.is_open() ? Result<>(Done{}) : Errno::no_slot;
	});

	// The server may still answer the first attempt, and could not tell the two apart.
	if (!admitted && admitted.error() == Errno::not_connected)
		connection_.fail({Cause::resend});
	TRY(admitted);

	const Result<Message *> message = connection_.messages().take();
	if (!message) {
		statistics_.calls_postponed++;
		return message.error();
	}

	const RequestDescription description = request.describe();
	if (std::exchange(needs_grant_, false)) [[unlikely]] {
		ask_for_grant(**message, call, description);
		return Errno::no_slot;
	}
	if (const Result<> built = marshal(call, **message, description); !built) {
		statistics_.failed_calls++;
		call.exposure.release(chunk_pools_);
		connection_.messages().put(**message);
		return built;
	}

	// The Reply can come before the post returns, so the books are finished first. The lock
	// keeps a forged Reply from putting the invalidations ahead of the registrations.
	call.sent_at = now();
	call.timeout = milliseconds(description.timeout_ms);
	connection_.trace(shim_trace_xprtrdma_post_send, call.xid, (*message)->length());
	request.mark_sent();
	(*message)->register_first(call.exposure.registration());
	flight_.with([&](Flight &flight) {
		call.machine.apply(CallEvent::send);
		flight.window.take();
		flight.calls.push_back(call);
		connection_.sends().submit(**message);
	});
	return Done{};
}

// A new connection has one credit. A resend must not take it, since nfsd drops a resend whose
// original it still works on. NULL is always answered. Its XID is far from sunrpc's, which count in
// the host's byte order.
void Requester::ask_for_grant(Message &message, const Call &next, const RequestDescription &request)
{
	const Xid xid = Xid(request.xid ^ 0x80000080);
	XdrWriter writer = message.compose(xid);

	encode_short_header(writer, xid, credit_request_);
	encode_null_call(writer, xid, next.procedure.program, next.procedure.version);
	check(bool(message.seal(writer)));
	connection_.trace(shim_trace_xprtrdma_post_send, xid, message.length());
	flight_.with([&](Flight &flight) {
		flight.null_call = {xid, now(), milliseconds(request.timeout_ms)};
		flight.window.take();
		connection_.sends().submit(message);
	});
}

Result<> Requester::marshal(Call &call, Message &message, const RequestDescription &request)
{
	const XdrBuffer out(request.send);
	const XdrBuffer in(request.receive);
	const CallPlan plan = plan_call(call_shape(request), largest_reply(call, request),
					connection_.agreement(), chunk_segments_);

	call.xid = Xid(request.xid);
	call.reply_form = plan.reply_form;
	call.reply_head = in.head().length;
	call.offered.clear();
	readable_.clear();
	if (plan.call_form != CallForm::short_message)
		TRY(call.exposure.offer_to_read(chunk_pools_, out, plan.readable,
						request.send_pages_transient, readable_));
	if (plan.reply_form != ReplyForm::short_message)
		TRY(call.exposure.offer_to_write(chunk_pools_, in, plan.writable,
						 call.spill.buffer(), call.offered));
	if (!connection_.agreement().peer_announced)
		call.offered = cut_as_stock(call.offered, plan);

	XdrWriter writer = message.compose(call.xid);
	encode_call_header(writer, call.xid, credit_request_, plan, readable_, call.offered);
	append(writer, out, plan.inline_before);
	append(writer, out, plan.inline_after);
	TRY(message.seal(writer));
	account(plan, call, out);
	return Done{};
}

void Requester::account(const CallPlan &plan, const Call &call, const XdrBuffer &message)
{
	const bool is_write_chunk = plan.reply_form == ReplyForm::write_chunk;

	if (!readable_.empty())
		connection_.trace(shim_trace_xprtrdma_chunk_read, call.xid, plan.readable.length);
	if (!call.offered.empty())
		connection_.trace(is_write_chunk ? shim_trace_xprtrdma_chunk_write
						 : shim_trace_xprtrdma_chunk_reply,
				  call.xid, plan.writable.length);

	statistics_.calls++;
	statistics_.bytes_readable += plan.readable.length;
	statistics_.read_segments += readable_.size();
	(is_write_chunk ? statistics_.write_segments : statistics_.reply_segments) +=
		call.offered.size();
	statistics_.bytes_writable += plan.writable.length;
	if (plan.call_form == CallForm::short_message)
		statistics_.call_bytes_copied += message.length() - message.head().length;
	if (plan.call_form == CallForm::long_message)
		statistics_.long_calls++;
}

} // namespace rpcrdma::client
