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

void Transport::on_receive(Channel &channel, Receive &receive)
{
	Request &request = static_cast<Request &>(receive);
	const Result<Header, Rejection> header = decode_header(request.message());

	count(SHIM_COUNT_RECEIVES);
	if (!header && !header.error().answer) {
		connection_.record().on_rpc_failed(Cause::malformed_message, header.error().xid);
		return admission_.recycle(request);
	}
	if (header &&
	    (header->procedure == Procedure::error || header->carries(Direction::reply))) {
		backchannel_.on_reply(*header);
		return admission_.recycle(request);
	}

	request.header = header.value_or({});
	request.forget_items();
	request.refusal.reset();
	request.first_dropped.reset();
	if (!header)
		request.refusal = {header.error(), Cause::malformed_message};
	else if (reply_header_size(*header) > channel.agreement().send_threshold ||
		 overruns_gss_token(*header))
		request.refusal = request.bad_chunk(Cause::chunks_unusable);
	if (header)
		connection_.trace(shim_trace_svcrdma_decode_rqst, header->xid,
				  request.message().size());
	admission_.enqueue(request);
}

void Transport::on_batch_end(Channel &channel)
{
	if (responder_.has_postponed_replies()) [[unlikely]]
		responder_.start_postponed();
	if (dispatcher_.has_dropped_calls()) [[unlikely]]
		dispatcher_.dispatch_dropped_calls();
	admission_.admit_waiting(channel);
}

} // namespace rpcrdma::server
