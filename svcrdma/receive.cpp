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

void Transport::on_receive(Channel &channel, Receive &receive)
{
	Request &request = static_cast<Request &>(receive);
	Header &header = request.header;
	const Result<Done, Rejection> decoded = decode_header(request.message(), header);

	uncounted_messages_++;
	if (!decoded && !decoded.error().answer) {
		connection_.record().on_rpc_failed(Cause::malformed_message, decoded.error().xid);
		return request.repost();
	}
	if (decoded && (header.procedure == Procedure::error || header.carries(Direction::reply)))
		return backchannel_.on_reply(request, header);
	if (connection_.closes_for_this_call())
		return request.repost();

	request.since_ns = batch_arrival_ns_;
	request.forget_items();
	request.refusal.reset();
	request.first_dropped.reset();
	if (decoded) {
		connection_.trace(shim_trace_svcrdma_decode_rqst, header.xid,
				  request.message().size());
		if (reply_header_size(header) > channel.agreement().send_threshold ||
		    overruns_gss_token(header))
			request.refusal = request.bad_chunk(Cause::chunks_unusable);
	} else {
		header = {};
		request.refusal = {decoded.error(), Cause::malformed_message};
	}
	request.needs_chunks = !request.refusal && header.has_chunks();
	admission_.enqueue(request);
}

void Transport::count_messages()
{
	if (uncounted_messages_ != 0)
		count(SHIM_COUNT_RECEIVES, std::exchange(uncounted_messages_, 0));
}

void Transport::on_batch_end(Channel &channel)
{
	const bool replies_wait = responder_.writes().has_postponed();

	count_messages();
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
