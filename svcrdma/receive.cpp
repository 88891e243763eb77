// SPDX-License-Identifier: GPL-2.0-only
// The first stop of each message: its header is decoded and checked, and a Call gets in line.
#include <rpcrdma/kernel/settings.hpp>

#include "transport.hpp"

namespace rpcrdma::server {
namespace {

// Early 6.12 kernels copy all of a GSS token that lies in the head of a Call into one page.
bool overruns_gss_token(const Header &call)
{
	return call.payload.size() > page_size && call.carries_gss_control();
}

} // namespace

void Transport::on_traffic()
{
	connection_.wake();
	if (!std::exchange(has_had_traffic_, true))
		commons_->backlog.on_first_message(place_);
}

IN_ONE_PIECE void Transport::on_messages(Channel &channel, List<Receive> &messages)
{
	const u64 arrival_ns = shim_now_ns();
	u32 received = 0;

	messages.hand_over_each([&](Receive &message) {
		Request &request = static_cast<Request &>(message);

		received++;
		request.since_ns = arrival_ns;
		on_receive(channel, request);
	});
	count(SHIM_COUNT_RECEIVES, received);
}

void Transport::on_receive(Channel &channel, Request &request)
{
	const Header &header = request.header;

	if (!decode_header(request.message(), request.header)) [[unlikely]]
		return on_malformed(request);
	if (header.procedure == Procedure::error || header.carries(Direction::reply)) [[unlikely]]
		return backchannel_.on_reply(request, header);
	if (connection_.closes_for_this_call()) [[unlikely]]
		return request.repost();

	connection_.trace(shim_trace_svcrdma_decode_rqst, header.xid, request.message().size());
	if (reply_header_size(header) > channel.agreement().send_threshold ||
	    overruns_gss_token(header)) [[unlikely]]
		request.refusal = request.bad_chunk(Cause::chunks_unusable);
	else
		request.needs_chunks = header.has_chunks();
	admission_.enqueue(request);
}

void Transport::on_malformed(Request &request)
{
	const Rejection rejection = Rejection::of(request.message());

	if (!rejection.answer)
		connection_.record().on_rpc_failed(Cause::malformed_message, rejection.xid);
	if (!rejection.answer || connection_.closes_for_this_call())
		return request.repost();
	request.header = {};
	request.refusal = {rejection, Cause::malformed_message};
	admission_.enqueue(request);
}

void Transport::on_batch_end(Channel &channel)
{
	const bool replies_wait = responder_.writes().has_postponed();

	admission_.spent_writes().on_batch_end();
	if (const u32 chores = chores_.take(); chores != 0) [[unlikely]]
		do_chores(channel, chores);
	if (replies_wait) [[unlikely]] {
		responder_.writes().start_postponed();
		channel.sends().await_completions();
	}
	if (dispatcher_.has_dropped_calls()) [[unlikely]]
		dispatcher_.dispatch_dropped_calls();
	grantor_.on_batch_end();
	if (!admission_.admit_waiting(channel) || replies_wait)
		admission_.spent_writes().leave_to(admission_.workers());
	admission_.workers().on_batch_end();
}

} // namespace rpcrdma::server
