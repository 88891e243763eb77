// SPDX-License-Identifier: GPL-2.0-only
#include <initializer_list>
#include <rpcrdma/proto/eligibility.hpp>

#include "transport.hpp"

namespace rpcrdma::server {
namespace {

// The Grantor fills them in when the Send is posted.
constexpr Credits credits_to_come{};

// An item follows its length. NFSv4's READLINK reports the offset of that length instead, and an
// encoder may have truncated the Reply since it reported; what is not found stays inline.
Range locate(Range reported, const XdrBuffer &reply, u32 earliest)
{
	for (const u32 offset : {reported.offset, reported.offset + word_size}) {
		if (offset >= earliest && u64(offset) + padded(reported.length) <= reply.length() &&
		    reply.word_at(offset - word_size) == reported.length)
			return {offset, reported.length};
	}
	return {};
}

// An ineligible item stays inline too, and takes no Write chunk's turn.
ResultItems confirm(const Request &request, const XdrBuffer &reply)
{
	u32 earliest = rpc_prefix_size + word_size;
	ResultItems items;

	for (const Range &reported : request.items) {
		const Range item = locate(reported, reply, earliest);

		if (is_eligible_result(XdrBuffer(request.call()), reply, item))
			items.push(item);
		earliest = max(earliest, item.offset + padded(item.length) + word_size);
	}
	return items;
}

// nfsd_iter_read() puts the data of a READ that starts within a page into the next page, and the
// Reply gets whatever this one held before. Only the first item of the pages can have been spliced.
bool has_read_off_a_page(const Request &request, const XdrBuffer &reply)
{
	for (const Range &item : request.items) {
		if (item.offset > reply.head().length && item.length != 0 &&
		    (item.offset - reply.head().length) % page_size != 0 &&
		    reply.word_at(item.offset - word_size) == item.length &&
		    nfs::Target::of(XdrBuffer(request.call())).program == nfs::program)
			return true;
	}
	return request.has_more_items; // which we cannot vouch for
}

// RFC 5531 section 9. nfsd accepts NULL from anyone, and other Calls only from hosts that it
// exports to.
bool was_served(const XdrBuffer &call, const XdrBuffer &reply)
{
	constexpr u32 accepted = 0;
	constexpr u32 success = 0;
	const u32 verifier_length = padded(reply.word_at(4 * word_size));

	return nfs::Target::of(call).procedure != null_procedure &&
	       reply.word_at(2 * word_size) == accepted &&
	       reply.word_at(5 * word_size + verifier_length) == success;
}

} // namespace

Result<> Transport::reply(SvcThread thread, Request &request, const XdrBuffer &reply, bool wrapped)
{
	dispatcher_.on_answered(request);
	// nfsd itself trusts only a file handle, which an idle NFSv4.1 client's lease renewals
	// never carry.
	if (vouched_for_.read() == 0 && was_served(XdrBuffer(request.call()), reply)) [[unlikely]] {
		vouched_for_.exchange(1);
		dispatcher_.vouch_for_peer();
		commons_->backlog.end_trial(place_);
	}
	return responder_.reply(thread, request, reply, wrapped);
}

Result<> Responder::reply(SvcThread thread, Request &request, const XdrBuffer &reply, bool wrapped)
{
	const Connection::Pass channel = connection_.use();

	if (!channel) {
		admission_.recycle(request);
		return Errno::not_connected;
	}

	if (has_read_off_a_page(request, reply)) [[unlikely]] {
		send_error(*channel, request, request.bad_chunk(Cause::misplaced_read));
		return Errno::io;
	}

	const Result<> sent = request.write_chunks
				      ? send_with_chunks(thread, *channel, request, reply, wrapped)
				      : send_short(thread, *channel, request, reply);
	if (!sent)
		send_error(*channel, request, request.bad_chunk(Cause::reply_too_large));
	admission_.spent_writes().release_all();
	return sent;
}

Result<> Responder::send_short(SvcThread thread, Channel &channel, Request &request,
			       const XdrBuffer &reply)
{
	TRY(request.send_buffer->compose_short(request.header.xid, credits_to_come, reply));
	channel.sends().submit(end_request(thread, channel, request));
	return Done{};
}

Result<> Responder::send_with_chunks(SvcThread thread, Channel &channel, Request &request,
				     const XdrBuffer &reply, bool wrapped)
{
	// RFC 8166 section 8.2.2.3: what GSS has wrapped moves only as a whole.
	if (wrapped || request.header.writes.empty())
		request.items.clear();
	else
		request.items = confirm(request, reply);

	const Result<ReplyPlan> plan = ReplyPlan::of(request.header, request.items, reply.length(),
						     channel.agreement().send_threshold);
	if (!plan)
		return plan.error();
	TRY(compose(request, *plan, reply));
	if (!plan->has_writes()) {
		channel.sends().submit(end_request(thread, channel, request));
		return Done{};
	}

	WriteChunks &writes = *request.write_chunks.leak();
	writes.follow_with(end_request(thread, channel, request));
	writes_.start_or_postpone(writes);
	return Done{};
}

Result<> Responder::compose(Request &request, const ReplyPlan &plan, const XdrBuffer &reply)
{
	SendBuffer &buffer = *request.send_buffer;
	XdrWriter writer = buffer.compose(request.header.xid);

	plan.encode_header(writer, request.header, credits_to_come);
	if (!plan.is_long())
		plan.for_each_remainder([&](Range range) { append(writer, reply, range); });

	const ConstBytes sealed = TRY(buffer.seal(writer));
	if (!plan.has_writes())
		return Done{};
	TRY(request.write_chunks->prepare(request.header.xid, plan, reply,
					  WriteWalk::of_echo(request.header, sealed)));
	buffer.ask_for_completion(); // which frees the pages
	return Done{};
}

// The Receive goes back before the Reply, which returns its credit.
Pooled<SendBuffer> Responder::end_request(SvcThread thread, Channel &channel, Request &request)
{
	Pooled<SendBuffer> buffer = std::move(request.send_buffer);

	if (request.header.has_chunks() && channel.agreement().remote_invalidation)
		buffer->invalidate_remotely(key_to_invalidate(request.header));
	buffer->take_credits_from(grantor_);
	connection_.trace(shim_trace_svcrdma_post_send, request.header.xid, buffer->length());
	request.spare_pages.give_back(thread);
	admission_.recycle(request);
	return buffer;
}

void Responder::send_error(Channel &channel, Request &request, Refusal refusal)
{
	Pooled<SendBuffer> buffer = std::move(request.send_buffer);

	buffer->compose_error(refusal.rejection, credits_to_come);
	buffer->take_credits_from(grantor_);
	connection_.trace(shim_trace_svcrdma_send_err, refusal.rejection.xid, buffer->length());
	connection_.record().on_rpc_failed(refusal.cause, refusal.rejection.xid);
	admission_.recycle(request);
	channel.sends().submit(std::move(buffer));
}

} // namespace rpcrdma::server

using namespace rpcrdma;

void rpcrdma_server_payload(rpcrdma_request *context, u32 offset, u32 length)
{
	if (context)
		static_cast<server::Request *>(context)->note_item({offset, length});
}

int rpcrdma_server_reply(rpcrdma_server *server, svc_rqst *thread, rpcrdma_request *context,
			 const shim_xdr *reply, bool wrapped)
{
	if (!context)
		return int(Errno::not_connected);
	return to_errno(server::Transport::of(server).reply(
		SvcThread(thread), *static_cast<server::Request *>(context), XdrBuffer(*reply),
		wrapped));
}
