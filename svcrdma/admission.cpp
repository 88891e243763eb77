// SPDX-License-Identifier: GPL-2.0-only
#include "admission.hpp"

#include "dispatch.hpp"
#include "reply.hpp"

namespace rpcrdma::server {

Result<> Admission::open(Channel &channel, u32 credits, u32 max_message)
{
	const u32 max_pages = divide_up(max_message, page_size);

	max_message_ = max_message;
	TRY(read_chunks_.open({this, &connection_, &channel, this, max_pages}, 1, credits));
	return write_chunks_.open({&connection_, &channel, max_pages}, 1, 2 * credits);
}

void Admission::enqueue(Request &request)
{
	// GSS drops a Call that 128 later ones have overtaken.
	const bool stays_in_line = !request.header.reads.empty() ||
				   (!waiting_with_reads_.empty() && request.header.carries_gss());
	(stays_in_line ? waiting_with_reads_ : waiting_).push_back(request);
}

// The second look catches what was recycled before the flag was up.
void Admission::admit_waiting(Channel &channel)
{
	if (!admit_both_lines(channel)) {
		stalls_ += is_stalled_.exchange(1) == 0 ? 1 : 0;
		if (!admit_both_lines(channel))
			return;
	}
	if (is_stalled_.read() != 0)
		is_stalled_.exchange(0);
}

bool Admission::admit_both_lines(Channel &channel)
{
	const bool admitted = admit_all(channel, waiting_);

	return admit_all(channel, waiting_with_reads_) && admitted;
}

// Room to map pages may come from another connection, which would not tell us.
bool Admission::admit_all(Channel &channel, List<Request> &requests)
{
	while (Request *request = requests.pop_front()) {
		if (const Result<> admitted = admit(channel, *request); !admitted) {
			if (admitted.error() == Errno::no_buffers)
				connection_.poll_later();
			requests.push_front(*request);
			return false;
		}
	}
	return true;
}

// After a failure the request keeps what it has got, and this is tried again.
Result<> Admission::admit(Channel &channel, Request &request)
{
	const Header &header = request.header;

	if (!request.send_buffer)
		request.send_buffer = TRY(channel.send_buffers().take());
	if (request.refusal) {
		responder_.send_error(channel, request, *request.refusal);
		return Done{};
	}
	if (!request.write_chunks && (!header.writes.empty() || header.reply))
		request.write_chunks = TRY(write_chunks_.take());
	if (!header.reads.empty() || header.procedure == Procedure::no_message)
		return admit_with_reads(channel, request);
	dispatcher_.dispatch(request);
	return Done{};
}

Result<> Admission::admit_with_reads(Channel &channel, Request &request)
{
	if (!request.read_chunks) {
		const Result<ReadLayout> layout = ReadLayout::of(request.header, max_message_);

		if (!layout) {
			responder_.send_error(channel, request,
					      request.bad_chunk(Cause::chunks_unusable));
			return Done{};
		}
		if (layout->sink_length() == 0) {
			dispatcher_.dispatch(request);
			return Done{};
		}
		request.read_chunks = TRY(read_chunks_.take());
		request.read_chunks->plan(request, *layout);
	}

	ReadChunks &chunks = *request.read_chunks;
	const u32 pages = chunks.pages_needed();
	if (pages_being_read_ != 0 && pages_being_read_ + pages > PageBudget::share_of_one_client())
		return Errno::again;
	TRY(chunks.pay_for_pages());
	TRY(dispatcher_.ask_for_pages(chunks));
	TRY(chunks.start());
	pages_being_read_ += pages;
	return Done{};
}

void Admission::recycle(Request &request)
{
	request.send_buffer.reset();
	request.write_chunks.reset();
	if (request.read_chunks && !PageBudget::may_keep_idle_pages())
		request.read_chunks->shrink();
	request.read_chunks.reset();
	request.recycle();
	resume_if_stalled();
}

void Admission::resume_if_stalled()
{
	if (is_stalled_.read() != 0)
		connection_.poll_soon();
}

void Admission::trim_pools()
{
	read_chunks_.trim();
	write_chunks_.trim();
	resume_if_stalled();
}

u64 Admission::memory() const
{
	return read_chunks_.usage().memory + write_chunks_.usage().memory +
	       u64(Account::pages()) * page_size;
}

void Admission::on_drained()
{
	Account::close();
	read_chunks_.close();
	write_chunks_.close();
	waiting_.take_all(waiting_with_reads_);
	while (Request *request = waiting_.pop_front())
		recycle(*request);
}

} // namespace rpcrdma::server
