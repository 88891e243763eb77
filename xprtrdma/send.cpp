// SPDX-License-Identifier: GPL-2.0-only
// A Call's way out. sunrpc's send lock admits one sender at a time.
#include "requester.hpp"

namespace rpcrdma::client {
namespace {

MessageShape shape_of(const shim_xdr &buffer, bool pages_eligible)
{
	return {buffer.head_length, buffer.page_length, buffer.tail_length,
		pages_eligible && buffer.page_length != 0};
}

} // namespace

Result<> Requester::send(RpcRequest request)
{
	Call &call = Call::of(request);
	const Result<> admitted = flight_.with([&](Flight &flight) -> Result<> {
		if (call.machine.state() != CallState::idle)
			return Errno::not_connected;
		return flight.window.open() ? Result<>(Done{}) : Errno::no_slot;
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
	if (const Result<> built = marshal(call, **message, description); !built) {
		statistics_.failed_calls++;
		call.exposure.release(chunk_pools_);
		connection_.messages().put(**message);
		return built;
	}

	// The Reply can come before the post returns, so the books are finished first. The lock
	// keeps a forged Reply from putting the invalidations ahead of the registrations.
	call.xid = Xid(description.xid);
	call.deadline = now() + milliseconds(description.timeout_ms);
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

Result<> Requester::marshal(Call &call, Message &message, const RequestDescription &request)
{
	const XdrBuffer out(request.send);
	const XdrBuffer in(request.receive);
	// RFC 8166 section 8.2.2.3: what GSS has wrapped moves only as a whole.
	const bool reducible = !request.payload_wrapped;
	const CallPlan plan =
		plan_call(shape_of(request.send, reducible && request.send_pages_eligible),
			  shape_of(request.receive, reducible && request.receive_pages_eligible),
			  connection_.agreement(), chunk_segments_);
	Segments readable;

	call.reply_form = plan.reply_form;
	call.reply_head = in.head().length;
	call.offered.clear();
	if (plan.call_form != CallForm::short_message)
		TRY(call.exposure.offer_to_read(chunk_pools_, out, plan.readable,
						request.send_pages_transient, readable));
	if (plan.reply_form != ReplyForm::short_message)
		TRY(call.exposure.offer_to_write(chunk_pools_, in, plan.writable, call.offered));

	XdrWriter writer = message.compose();
	encode_call_header(writer, Xid(request.xid), credit_request_, plan, readable, call.offered);
	append(writer, out, plan.inline_before);
	append(writer, out, plan.inline_after);
	TRY(message.seal(writer));
	count_offer(plan, readable, call, out);
	return Done{};
}

void Requester::count_offer(const CallPlan &plan, const Segments &readable, const Call &call,
			    const XdrBuffer &message)
{
	const bool is_write_chunk = plan.reply_form == ReplyForm::write_chunk;

	statistics_.read_segments += readable.size();
	(is_write_chunk ? statistics_.write_segments : statistics_.reply_segments) +=
		call.offered.size();
	statistics_.bytes_offered += plan.writable.length;
	if (plan.call_form == CallForm::short_message)
		statistics_.call_bytes_copied += message.length() - message.head().length;
	if (plan.call_form == CallForm::long_message)
		statistics_.long_calls++;
}

} // namespace rpcrdma::client
