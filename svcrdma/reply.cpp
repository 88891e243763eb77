// SPDX-License-Identifier: GPL-2.0-only
#include <initializer_list>
#include <rpcrdma/proto/eligibility.hpp>

#include "transport.hpp"

namespace rpcrdma::server {
namespace {

// As long as for a peer that takes no messages.
constexpr Duration mapping_patience = seconds(30);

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

Result<> Transport::reply(Request &request, const XdrBuffer &reply, bool wrapped)
{
	// nfsd itself trusts only a file handle, which an idle NFSv4.1 client's lease renewals
	// never carry.
	if (vouched_for_.read() == 0 && was_served(XdrBuffer(request.call()), reply)) [[unlikely]] {
		vouched_for_.exchange(1);
		dispatcher_.vouch_for_peer();
		backlog_->end_trial(place_);
	}
	return responder_.reply(request, reply, wrapped);
}

Result<> Responder::reply(Request &request, const XdrBuffer &reply, bool wrapped)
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

	// RFC 8166 section 8.2.2.3: what GSS has wrapped moves only as a whole.
	if (wrapped || request.header.writes.empty())
		request.items.clear();
	else
		request.items = confirm(request, reply);

	const Result<ReplyPlan> plan = ReplyPlan::of(request.header, request.items, reply.length(),
						     channel->agreement().send_threshold);
	if (!plan) {
		send_error(*channel, request, request.bad_chunk(Cause::reply_too_large));
		return plan.error();
	}

	// RFC 8166 section 4.5.4: closing tells the client that a Reply was lost.
	const Result<> sent = send_reply(*channel, request, *plan, reply);
	if (!sent) {
		connection_.fail({Cause::no_resources, int(sent.error())});
		admission_.recycle(request);
	}
	return sent;
}

// The Receive goes back first: the Reply returns its credit.
Result<> Responder::send_reply(Channel &channel, Request &request, const ReplyPlan &plan,
			       const XdrBuffer &reply)
{
	Pooled<SendBuffer> buffer = std::move(request.send_buffer);
	Pooled<WriteChunks> writes;
	XdrWriter writer = buffer->compose(request.header.xid);

	plan.encode_header(writer, request.header, grant_);
	if (!plan.is_long())
		plan.for_each_remainder([&](Range range) { append(writer, reply, range); });
	const ConstBytes sealed = TRY(buffer->seal(writer));

	if (channel.agreement().remote_invalidation && request.header.has_chunks())
		buffer->invalidate_remotely(key_to_invalidate(request.header));
	if (plan.has_writes()) {
		writes = std::move(request.write_chunks);
		TRY(writes->prepare(plan, reply, sealed));
		buffer->ask_for_completion(); // which frees the pages
	}

	connection_.trace(shim_trace_svcrdma_post_send, request.header.xid, sealed.size());
	admission_.recycle(request);
	if (writes) {
		writes->follow_with(std::move(buffer));
		start_or_postpone(*writes.leak());
	} else {
		channel.sends().submit(std::move(buffer));
	}
	return Done{};
}

// Bounce buffers can run out. Later Replies queue up behind, or small ones would starve a large
// one.
void Responder::start_or_postpone(WriteChunks &writes)
{
	if (replies_postponed_.read() == 0 && writes.start()) [[likely]]
		return;
	postponed_.with([&](Postponed &postponed) {
		if (replies_postponed_.add(1) == 1)
			postponed.since = now();
		postponed.replies.push_back(writes);
	});
	connection_.poll_later();
}

void Responder::start_postponed()
{
	const auto take_oldest = [](Postponed &postponed) { return postponed.replies.pop_front(); };

	while (WriteChunks *writes = postponed_.with(take_oldest)) {
		const Result<> started = writes->start();

		postponed_.with([&](Postponed &postponed) {
			if (started) {
				replies_postponed_.subtract(1);
				postponed.since = now();
				return;
			}
			postponed.replies.push_front(*writes);
			if (now().since(postponed.since) >= mapping_patience)
				connection_.fail({Cause::no_resources, int(started.error())});
		});
		if (!started)
			return connection_.poll_later();
	}
}

void Responder::send_error(Channel &channel, Request &request, Refusal refusal)
{
	Pooled<SendBuffer> buffer = std::move(request.send_buffer);

	buffer->compose_error(refusal.rejection, grant_);
	connection_.trace(shim_trace_svcrdma_send_err, refusal.rejection.xid, buffer->length());
	connection_.record().on_rpc_failed(refusal.cause, refusal.rejection.xid);
	admission_.recycle(request);
	channel.sends().submit(std::move(buffer));
}

void Responder::on_drained()
{
	List<WriteChunks> left;

	postponed_.with([&](Postponed &postponed) { left.take_all(postponed.replies); });
	while (WriteChunks *writes = left.pop_front())
		writes->abandon();
}

} // namespace rpcrdma::server

using namespace rpcrdma;
using namespace rpcrdma::server;

void rpcrdma_server_payload(rpcrdma_request *context, u32 offset, u32 length)
{
	if (context)
		static_cast<Request *>(context)->note_item({offset, length});
}

int rpcrdma_server_reply(rpcrdma_server *server, rpcrdma_request *context, const shim_xdr *reply,
			 bool wrapped)
{
	if (!context)
		return int(Errno::not_connected);
	return to_errno(Transport::of(server).reply(*static_cast<Request *>(context),
						    XdrBuffer(*reply), wrapped));
}
