// SPDX-License-Identifier: GPL-2.0-only
// A Reply's way back, in the nfsd thread that made it.
#include <initializer_list>
#include <rpcrdma/proto/eligibility.hpp>

#include "server.hpp"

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

Result<> Server::reply(Request &request, const XdrBuffer &reply, bool wrapped)
{
	const Gate::Pass pass = connection_.use();

	if (!pass) {
		release(request);
		return Errno::not_connected;
	}

	if (vouched_for_.read() == 0) [[unlikely]]
		vouch_if_served(request, reply);

	if (has_read_off_a_page(request, reply)) [[unlikely]] {
		send_error(request, request.bad_chunk(Cause::misplaced_read));
		return Errno::io;
	}

	// RFC 8166 section 8.2.2.3: what GSS has wrapped moves only as a whole.
	if (wrapped || request.header.writes.empty())
		request.items.clear();
	else
		request.items = confirm(request, reply);

	const Result<ReplyPlan> plan = ReplyPlan::of(request.header, request.items, reply.length(),
						     connection_.agreement().send_threshold);
	if (!plan) {
		send_error(request, request.bad_chunk(Cause::reply_too_large));
		return plan.error();
	}

	// RFC 8166 section 4.5.4: closing tells the client that a Reply was lost.
	const Result<> sent = send_reply(request, *plan, reply);
	if (!sent) {
		connection_.fail({Cause::no_resources, int(sent.error())});
		release(request);
	}
	return sent;
}

// nfsd itself trusts only a file handle, which an idle NFSv4.1 client's lease renewals never carry.
void Server::vouch_if_served(const Request &request, const XdrBuffer &reply)
{
	if (!was_served(XdrBuffer(request.call()), reply))
		return;
	vouched_for_.exchange(1);
	handover_.with([this](Handover &handover) {
		if (!handover.detached)
			transport_.vouch_for_peer();
	});
	backlog_.end_trial(place_);
}

// The Receive goes back first: the Reply returns its credit.
Result<> Server::send_reply(Request &request, const ReplyPlan &plan, const XdrBuffer &reply)
{
	Message &message = *request.reply_message;
	XdrWriter writer = message.compose(request.header.xid);
	Push *push = nullptr;

	plan.encode_header(writer, request.header, credits_);
	if (!plan.is_long())
		plan.for_each_remainder([&](Range range) { append(writer, reply, range); });
	const ConstBytes sealed = TRY(message.seal(writer));

	if (connection_.agreement().remote_invalidation && request.header.has_chunks())
		message.invalidate_remotely(key_to_invalidate(request.header));
	if (plan.has_writes()) {
		TRY(request.push->prepare(plan, reply, message, sealed));
		push = std::exchange(request.push, nullptr);
		message.ask_for_completion(); // which frees the pages
	}

	connection_.trace(shim_trace_svcrdma_post_send, request.header.xid, sealed.size());
	request.reply_message = nullptr;
	release(request);
	if (push)
		start_or_postpone(*push);
	else
		connection_.sends().submit(message);
	return Done{};
}

// Bounce buffers can run out. Later Replies queue up behind, or small ones would starve a large
// one.
void Server::start_or_postpone(Push &push)
{
	if (replies_postponed_.read() == 0 && push.start()) [[likely]]
		return;
	handover_.with([&](Handover &handover) {
		if (replies_postponed_.add(1) == 1)
			handover.postponed_since = now();
		handover.postponed.push_back(push);
	});
	retry_later();
}

void Server::start_postponed()
{
	const auto take_oldest = [](Handover &handover) { return handover.postponed.pop_front(); };

	while (Push *push = handover_.with(take_oldest)) {
		const Result<> started = push->start();

		handover_.with([&](Handover &handover) {
			if (started) {
				replies_postponed_.subtract(1);
				handover.postponed_since = now();
				return;
			}
			handover.postponed.push_front(*push);
			if (now().since(handover.postponed_since) >= mapping_patience)
				connection_.fail({Cause::no_resources, int(started.error())});
		});
		if (!started)
			return retry_later();
	}
}

void Server::send_error(Request &request, Refusal refusal)
{
	Message &message = *std::exchange(request.reply_message, nullptr);

	message.compose_error(refusal.rejection, credits_);
	connection_.trace(shim_trace_svcrdma_send_err, refusal.rejection.xid, message.length());
	connection_.record().on_rpc_failed(refusal.cause, refusal.rejection.xid);
	release(request);
	connection_.sends().submit(message);
}

} // namespace rpcrdma::server
