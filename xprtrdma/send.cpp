// SPDX-License-Identifier: GPL-2.0-only
// A Call's way out. sunrpc's send lock admits one sender at a time.
#include "transport.hpp"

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

	reply.overflow = max(call.largest_result, reply.pages) - reply.pages;
	return reply;
}

// Not when it is sent: a request that waited for pages then would hold up all that are behind it.
RARE Result<> allocate_reply_pages(Call &call, bool sparse)
{
	const RpcRequest request = call.request;

	if (sparse)
		TRY(request.reply_buffer().allocate_missing_pages());
	if (call.largest_result == 0)
		return Done{};
	return call.overflow.provide(largest_reply(call, request.describe()).overflow);
}

} // namespace

Result<> Transport::send(rpc_rqst *request, bool callback_reply)
{
	Result<> sent = Errno::not_connected;

	if (const Connection::Pass channel = connection_.use())
		sent = send_or_stall(*channel, request, callback_reply);
	// Otherwise sunrpc would come straight back, until the teardown gets to tell it.
	if (!sent && sent.error() == Errno::not_connected)
		xprt_.force_disconnect();
	return sent;
}

Result<> Transport::send_or_stall(Channel &channel, rpc_rqst *raw, bool callback_reply)
{
	const RpcRequest request(raw);
	const u32 progress = progress_.read();
	const Result<> sent = callback_reply ? backchannel_.send_reply(channel, raw)
					     : requester_.send(channel, request);

	if (sent)
		return sent;
	switch (sent.error()) {
	case Errno::no_slot:
	case Errno::no_memory:
		// Credits or a pool have run out. What came back since we looked woke nobody.
		statistics_.stalls++;
		xprt_.stall(callback_reply);
		if (progress_.read() != progress)
			xprt_.resume();
		return Errno::no_slot;
	case Errno::too_large:
		return refuse(request, Cause::call_too_large, Errno::io);
	case Errno::remote_io:
		return refuse(request, Cause::device_memory, Errno::remote_io);
	default:
		return sent;
	}
}

// An error from sending would hit the holder of the send lock, whoever that is.
Result<> Transport::refuse(RpcRequest request, Cause cause, Errno error)
{
	connection_.record().on_rpc_failed(cause, Xid(request.describe().xid));
	request.fail(error);
	return Done{};
}

Result<> Requester::send(Channel &channel, RpcRequest request)
{
	if (connection_.closes_for_this_call())
		return Errno::not_connected;

	Call &call = Call::of(request);
	const Result<> admitted = outstanding_.with([&](OutstandingCalls &outstanding) -> Result<> {
		if (outstanding.state_of(call) != CallState::idle)
			return Errno::not_connected;
		if (!outstanding.window.is_open() || outstanding.holds_back) {
			outstanding.has_held_back_a_call = outstanding.holds_back;
			return Errno::no_slot;
		}
		outstanding.window.take();
		return Done{};
	});

	// The server may still answer the first transmission, and could not tell the two apart.
	if (!admitted && admitted.error() == Errno::not_connected)
		connection_.fail({Cause::resend});
	TRY(admitted);

	const Result<> posted = post(channel, call);
	if (!posted) [[unlikely]]
		outstanding_.with(
			[](OutstandingCalls &outstanding) { outstanding.window.give_back(); });
	return posted;
}

Result<> Requester::post(Channel &channel, Call &call)
{
	const RpcRequest request = call.request;
	Result<Pooled<SendBuffer>> taken = channel.take_send_buffer();
	if (!taken) {
		statistics_.calls_postponed++;
		return taken.error();
	}

	Pooled<SendBuffer> &buffer = *taken;
	request.describe(request_);
	if (std::exchange(current_.needs_grant, false)) [[unlikely]] {
		ask_for_grant(channel, std::move(buffer), call);
		return Errno::no_slot;
	}
	if (const Result<> built = marshal(channel, call, *buffer); !built) {
		statistics_.failed_calls++;
		call.chunks.unmap();
		return built;
	}

	// The Reply can come before the post returns, so the Call is made ready for it first. The
	// lock keeps a forged Reply from putting the invalidations ahead of the registrations.
	call.sent_at = now();
	call.timeout = milliseconds(request_.timeout_ms);
	connection_.trace(shim_trace_xprtrdma_post_send, call.xid, buffer->length());
	request.mark_sent();
	buffer->register_first(call.chunks.registration());
	outstanding_.with([&](OutstandingCalls &outstanding) {
		outstanding.apply(call, CallEvent::send);
		if (!outstanding.unlist_if_lost(call))
			call.first_sent_at = call.sent_at;
		if (call.tie == Tie::once_sent) {
			call.tie = Tie::to_local_address;
			outstanding.tied_calls++;
		}
		outstanding.calls.push_back(call);
		channel.sends().submit(std::move(buffer));
	});
	return Done{};
}

Result<> Requester::marshal(Channel &channel, Call &call, SendBuffer &buffer)
{
	// We copy small payloads, and pad and mend large ones, all with the CPU.
	if (request_.device_memory) [[unlikely]]
		return Errno::remote_io;

	const XdrBuffer out(request_.send);

	call.xid = Xid(request_.xid);
	call.offered.clear();
	if (!needs_no_chunks(out.length(), largest_reply(call, request_).length(),
			     channel.agreement()))
		return marshal_with_chunks(channel, call, buffer, out);

	call.reply_form = ReplyForm::short_message;
	TRY(buffer.compose_short(call.xid, current_.credit_request, out));
	statistics_.calls++;
	statistics_.call_bytes_copied += out.length() - out.head().length;
	return Done{};
}

Result<> Requester::marshal_with_chunks(Channel &channel, Call &call, SendBuffer &buffer,
					const XdrBuffer &out)
{
	const CallPlan plan = plan_call(call_shape(request_), largest_reply(call, request_),
					channel.agreement(), current_.chunk_segments);

	call.reply_form = plan.reply_form;
	call.reply_head = request_.receive.head_length;
	readable_.clear();
	if (plan.call_form != CallForm::short_message)
		TRY(call.chunks.offer_to_read(channel, mappings_, out, plan.readable,
					      request_.send_pages_transient, readable_));
	if (plan.reply_form != ReplyForm::short_message)
		TRY(call.chunks.offer_to_write(channel, mappings_, XdrBuffer(request_.receive),
					       plan.writable, call.overflow.buffer(),
					       call.offered));
	if (!channel.agreement().peer_announced)
		call.offered = cut_as_stock(call.offered, plan);

	XdrWriter writer = buffer.compose(call.xid);
	encode_call_header(writer, call.xid, current_.credit_request, plan, readable_,
			   call.offered);
	append(writer, out, plan.inline_before);
	append(writer, out, plan.inline_after);
	TRY(buffer.seal(writer));
	count_call(plan, call, out);
	return Done{};
}

void Requester::count_call(const CallPlan &plan, const Call &call, const XdrBuffer &message)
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

// A new connection has one credit. A resend must not take it, since nfsd drops a resend whose
// original it still works on. NULL is always answered. Its XID is far from sunrpc's, which count in
// the host's byte order.
void Requester::ask_for_grant(Channel &channel, Pooled<SendBuffer> buffer, const Call &next)
{
	const Xid xid = Xid(request_.xid ^ 0x80000080);
	XdrWriter writer = buffer->compose(xid);

	encode_short_header(writer, xid, current_.credit_request);
	encode_null_call(writer, xid, next.procedure.program, next.procedure.version);
	check(bool(buffer->seal(writer)));
	connection_.trace(shim_trace_xprtrdma_post_send, xid, buffer->length());
	outstanding_.with([&](OutstandingCalls &outstanding) {
		outstanding.null_call = {xid, now(), milliseconds(request_.timeout_ms)};
		outstanding.window.take();
		channel.sends().submit(std::move(buffer));
	});
}

} // namespace rpcrdma::client

using namespace rpcrdma;

int rpcrdma_client_prepare(rpc_rqst *request, bool sparse)
{
	client::Call &call = client::Call::of(RpcRequest(request));

	if (!sparse && call.largest_result == 0) [[likely]]
		return 0;
	return to_errno(client::allocate_reply_pages(call, sparse));
}

int rpcrdma_client_send(rpcrdma_client *client, rpc_rqst *request, bool callback_reply)
{
	return to_errno(client::Transport::of(client).send(request, callback_reply));
}
