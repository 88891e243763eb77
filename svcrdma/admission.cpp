// SPDX-License-Identifier: GPL-2.0-only
#include "admission.hpp"

#include "dispatch.hpp"
#include "reply.hpp"

namespace rpcrdma::server {

// One client may have only a part of the pages wait for its data, so that a slow one holds up no
// other.
void Admission::on_tick()
{
	most_pages_being_read_ = Budget::of_host().transfers.limit() / 8 / (page_size / KiB);
	effort_ = SHIM_PATIENT;
}

void Admission::enqueue(Request &request)
{
	(request.header.reads.empty() && !must_keep_its_place(request) ? quick_line_ : slow_line_)
		.push_back(request);
}

// GSS drops a Call that 128 later ones have overtaken.
bool Admission::must_keep_its_place(const Request &request) const
{
	return request.header.carries_gss() && (!slow_line_.empty() || reads_.has_postponed());
}

// The second look catches what was recycled before the flag was up.
bool Admission::admit_waiting(Channel &channel)
{
	const bool had_calls = !quick_line_.empty() || !slow_line_.empty();

	if (!admit_both_lines(channel)) {
		stalls_ += is_stalled_.exchange(1) == 0 ? 1 : 0;
		if (!admit_both_lines(channel)) {
			channel.sends().await_completions();
			return false;
		}
	}
	if (is_stalled_.read() != 0)
		is_stalled_.exchange(0);
	return had_calls;
}

// Or with a single Send buffer, a stream of small Calls would starve a WRITE.
void Admission::give_slow_line_its_turn(Channel &channel)
{
	Request *first = slow_line_.front();

	if (first && !first->needs_chunks && !first->send_buffer && quick_line_went_last_ &&
	    take_send_buffer(channel, *first))
		quick_line_went_last_ = false;
}

bool Admission::admit_both_lines(Channel &channel)
{
	give_slow_line_its_turn(channel);

	const bool admitted = admit_quick_line(channel);

	if (reads_.has_postponed()) [[unlikely]] {
		reads_.start_postponed();
		if (reads_.has_postponed())
			return false;
	}
	return admit_slow_line(channel) && admitted;
}

// Those that have not stalled go to nfsd together, even if a pool has to grow for a later one.
IN_ONE_PIECE bool Admission::admit_quick_line(Channel &channel)
{
	const bool has_waited = is_stalled_.read() != 0;
	auto next = quick_line_.begin();
	u32 ready_count = 0;

	while (next != quick_line_.end()) {
		Request &request = *next;
		const Result<> equipped = equip(channel, request, ChunkSupply::Patience::none);

		if (!equipped && equipped.error() != Errno::again)
			break;
		++next;
		if (equipped && !request.refusal && !has_waited) [[likely]] {
			ready_count++;
			continue;
		}
		quick_line_.remove(request);
		if (equipped)
			on_call_complete(channel, request);
		else
			slow_line_.push_back(request);
	}
	if (ready_count != 0) {
		List<Request> ready;

		ready.take_until(quick_line_, next);
		dispatcher_.dispatch_on_arrival(ready, ready_count);
	}
	return quick_line_.empty();
}

IN_ONE_PIECE bool Admission::admit_slow_line(Channel &channel)
{
	while (Request *request = slow_line_.pop_front()) {
		if (!admit_in_turn(channel, *request)) {
			slow_line_.push_front(*request);
			return false;
		}
	}
	return true;
}

Result<> Admission::admit_in_turn(Channel &channel, Request &request)
{
	TRY(equip(channel, request, ChunkSupply::Patience::in_line));
	if (request.read_chunks)
		return pull(*request.read_chunks);
	on_call_complete(channel, request);
	return Done{};
}

// After a failure the request keeps what it has got, and this is tried again. The Send buffer comes
// after the budget, since it may be the only one.
Result<> Admission::equip(Channel &channel, Request &request, ChunkSupply::Patience patience)
{
	if (request.needs_chunks) {
		// In the backlog it would hold memory that those ahead of it wait for.
		if (is_adopted_.read() == 0) [[unlikely]]
			return Errno::again;
		TRY(chunks_.equip(request, patience));
		request.needs_chunks = false;
	}
	if (!request.send_buffer) {
		TRY(take_send_buffer(channel, request));
		quick_line_went_last_ = patience == ChunkSupply::Patience::none;
	}
	return Done{};
}

Result<> Admission::take_send_buffer(Channel &channel, Request &request)
{
	request.send_buffer = channel.send_buffers().take_if_idle();
	if (!request.send_buffer) [[unlikely]]
		TRY(make_send_buffer(channel, request));
	grantor_.count_call();
	return Done{};
}

// Compacting memory holds up the poll, so after a failure it is left until the next tick.
Result<> Admission::make_send_buffer(Channel &channel, Request &request)
{
	Result<Pooled<SendBuffer>> made = channel.take_send_buffer(effort_);

	if (!made)
		effort_ = SHIM_QUICK;
	request.send_buffer = TRY(made);
	return Done{};
}

Result<> Admission::pull(ReadChunks &chunks)
{
	const u32 pages = chunks.pages_needed();

	if (pages_being_read_ != 0 && pages_being_read_ + pages > most_pages_being_read_)
		return Errno::again;
	if (awaits_pages_ || (chunks.lacks_pages() && !chunks.allocate_pages())) {
		awaits_pages_ = true;
		TRY(dispatcher_.ask_for_pages(chunks));
		awaits_pages_ = false;
	}
	pages_being_read_ += pages;
	chunks.pull();
	return Done{};
}

void Admission::on_call_complete(Channel &channel, Request &request)
{
	if (request.refusal)
		responder_.send_error(channel, request, *request.refusal);
	else
		dispatcher_.dispatch(request);
}

void Admission::recycle(Request &request)
{
	request.spare_pages.release();
	request.send_buffer.reset();
	chunks_.take_back(std::move(request.write_chunks));
	chunks_.take_back(std::move(request.read_chunks));
	request.forget_call();
	request.recycle();
	resume_if_stalled();
}

void Admission::on_adopted()
{
	is_adopted_.exchange(1);
	resume_if_stalled();
}

void Admission::resume_if_stalled()
{
	if (is_stalled_.read() != 0)
		connection_.poll_soon();
}

void Admission::on_pages_unmapped()
{
	if (is_stalled_.read() != 0 || responder_.writes().has_postponed())
		connection_.poll_soon();
}

void Admission::on_drained()
{
	chunks_.close();
	reads_.on_drained();
	spent_writes_.on_batch_end();
	spent_writes_.release_all();
	quick_line_.take_all(slow_line_);
	while (Request *request = quick_line_.pop_front())
		recycle(*request);
}

} // namespace rpcrdma::server
