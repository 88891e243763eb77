// SPDX-License-Identifier: GPL-2.0-only
// A Call's way to nfsd. The poll sets aside what its Reply will need and pulls its Read chunks,
// so nfsd is woken once, for a Call that is complete.
#include <rpcrdma/kernel/report.hpp>
#include <rpcrdma/proto/compound.hpp>
#include <rpcrdma/proto/eligibility.hpp>

#include "backchannel.hpp"
#include "server.hpp"

namespace rpcrdma::server {

namespace {

// Early 6.12 kernels copy all of a GSS token that lies in the head of a Call into one page.
bool overruns_gss_token(const Header &call)
{
	return call.payload.size() > page_size && call.carries_gss_control();
}

} // namespace

shim_xdr Request::call() const
{
	shim_xdr whole{};

	whole.head = payload().data();
	whole.head_length = payload().size();
	return pull ? pull->call() : whole;
}

void Server::on_receive(Receive &receive)
{
	Request &request = static_cast<Request &>(receive);
	const Result<Header, Rejection> header = decode_header(request.message());

	count(SHIM_COUNT_RECEIVES);
	if (!header && !header.error().answer) {
		connection_.record().on_rpc_failed(Cause::malformed_message, header.error().xid);
		return release(request);
	}
	if (header &&
	    (header->procedure == Procedure::error || header->carries(Direction::reply))) {
		on_callback_reply(*header);
		return release(request);
	}

	request.header = header.value_or({});
	request.forget_items();
	request.refusal.reset();
	request.first_dropped.reset();
	if (!header)
		request.refusal = {header.error(), Cause::malformed_message};
	else if (reply_header_size(*header) > connection_.agreement().send_threshold ||
		 overruns_gss_token(*header))
		request.refusal = request.bad_chunk(Cause::chunks_unusable);
	if (header)
		connection_.trace(shim_trace_svcrdma_decode_rqst, header->xid,
				  request.message().size());
	// GSS drops a Call that 128 later ones have overtaken.
	const bool stays_in_line = !request.header.reads.empty() ||
				   (!waiting_with_reads_.empty() && request.header.carries_gss());
	(stays_in_line ? waiting_with_reads_ : waiting_).push_back(request);
}

void Server::on_callback_reply(const Header &header)
{
	const RpcTransport sender = handover_.with([](Handover &handover) {
		if (handover.callback_sender)
			handover.callback_sender.get();
		return handover.callback_sender;
	});

	if (!sender)
		return;
	connection_.trace(shim_trace_svcrdma_cb_reply, header.xid, header.payload.size());
	deliver_callback_reply(sender, header);
	sender.put();
}

// The second look catches what was released before the flag was up.
void Server::on_batch_end()
{
	if (must_retry_.read() != 0) [[unlikely]] {
		must_retry_.exchange(0);
		start_postponed();
		offer_dropped_calls();
	}
	if (!admit_waiting()) {
		stalls_ += starved_.exchange(1) == 0 ? 1 : 0;
		if (!admit_waiting())
			return;
	}
	if (starved_.read() != 0)
		starved_.exchange(0);
}

void Server::wake_starved()
{
	if (starved_.read() == 0)
		return;
	if (const Gate::Pass pass = connection_.use())
		connection_.poll_soon();
}

// Needs a Pass.
void Server::retry_later()
{
	must_retry_.exchange(1);
	connection_.poll_later();
}

bool Server::admit_waiting()
{
	const bool admitted = admit_all(waiting_);

	return admit_all(waiting_with_reads_) && admitted;
}

// Room to map pages may come from another connection, which would not tell us.
bool Server::admit_all(List<Request> &requests)
{
	while (Request *request = requests.pop_front()) {
		if (const Result<> admitted = admit(*request); !admitted) {
			if (admitted.error() == Errno::no_buffers)
				connection_.poll_later();
			requests.push_front(*request);
			return false;
		}
	}
	return true;
}

// After a failure the request keeps what it has got, and this is tried again.
Result<> Server::admit(Request &request)
{
	const Header &header = request.header;

	if (!request.reply_message)
		request.reply_message = TRY(connection_.messages().take());
	if (request.refusal) {
		send_error(request, *request.refusal);
		return Done{};
	}
	if (!request.push && (!header.writes.empty() || header.reply))
		request.push = TRY(pushes_.take());
	if (!header.reads.empty() || header.procedure == Procedure::no_message)
		return admit_with_reads(request);
	offer(request);
	return Done{};
}

Result<> Server::admit_with_reads(Request &request)
{
	if (!request.pull) {
		const Result<ReadLayout> layout = ReadLayout::of(request.header, max_message_);

		if (!layout) {
			send_error(request, request.bad_chunk(Cause::chunks_unusable));
			return Done{};
		}
		if (layout->sink_length() == 0) {
			offer(request);
			return Done{};
		}
		request.pull = TRY(pulls_.take());
		request.pull->plan(request, *layout);
	}

	const u32 pages = request.pull->pages_needed();
	if (pages_being_read_ != 0 && pages_being_read_ + pages > PageBudget::share_of_one_client())
		return Errno::again;
	TRY(request.pull->pay_for_pages());
	// nfsd's threads wait for memory where we must not, so they supply the pages.
	TRY(handover_.with([&](Handover &handover) -> Result<> {
		if (!request.pull->lacks_pages())
			return Done{};
		handover.hungry = request.pull;
		signal_data(handover);
		return Errno::again;
	}));
	TRY(request.pull->start());
	pages_being_read_ += pages;
	return Done{};
}

void Server::on_pulled(Request &request)
{
	const XdrBuffer call(request.pull->call());
	const auto is_eligible = [&](Range item) {
		return is_eligible_argument(call, item) ||
		       (!connection_.agreement().peer_announced &&
			is_harmless_argument(call, item));
	};

	pages_being_read_ -= request.pull->pages_needed();
	if (Xid(call.word_at(0)) != request.header.xid)
		send_error(request, request.bad_chunk(Cause::malformed_message));
	else if (!request.pull->layout().all_items(is_eligible)) // RFC 8166 section 6.1
		send_error(request, request.bad_chunk(Cause::chunks_unusable));
	else if (has_write_off_a_page(call, call.head().length, page_size))
		send_error(request, request.bad_chunk(Cause::misplaced_write));
	else
		offer(request);
}

void Server::offer(Request &request)
{
	handover_.with([&](Handover &handover) {
		handover.ready.push_back(request);
		handover.calls++;
		signal_data(handover);
	});
}

void Server::signal_data(Handover &handover)
{
	if (!handover.detached)
		transport_.signal_data();
}

// The signal is cleared along with the last Call, so no thread wakes for nothing.
u32 Server::receive(SvcThread thread)
{
	Request *request = handover_.with([&](Handover &handover) {
		Pull *hungry = std::exchange(handover.hungry, nullptr);
		Request *next = hungry ? nullptr : handover.ready.pop_front();

		if (hungry)
			hungry->take_pages(thread);
		if (handover.ready.empty())
			transport_.clear_data();
		return next;
	});

	transport_.received();
	if (!request) {
		wake_starved();
		return 0;
	}

	const shim_xdr call = request->call();
	const u32 length = XdrBuffer(call).length();
	connection_.trace(shim_trace_svcrdma_dispatch, request->header.xid, length);
	thread.set_call(call, request);
	return length;
}

void Server::release(Request &request)
{
	if (Message *message = std::exchange(request.reply_message, nullptr))
		connection_.messages().put(*message);
	if (Push *push = std::exchange(request.push, nullptr))
		pushes_.put(*push);
	if (Pull *pull = std::exchange(request.pull, nullptr)) {
		if (!PageBudget::may_keep_idle_pages())
			pull->shed();
		pulls_.put(*pull);
	}
	connection_.receives().recycle(request);
	wake_starved();
}

} // namespace rpcrdma::server
