// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/core/send_queue.hpp>
#include <rpcrdma/kernel/report.hpp>

namespace rpcrdma {

void Batch::restart(u64 posted, u32 limit)
{
	posted_ = posted;
	limit_ = min(limit, max_requests);
	size_ = sges_used_ = 0;
}

// The scatter entries are already in place, after those in use. irdma looks at the first entry
// whatever the count, unless there is no pointer.
void Batch::add_with_sges(const SendRequest &request, u32 count)
{
	SendRequest &added = requests_[size_];

	added = request;
	added.sges = count == 0 ? nullptr : &sges_[sges_used_];
	added.sge_count = count;
	if (size_ != 0)
		requests_[size_ - 1].next = &added;
	sges_used_ += count;
	size_++;
	added.id = last_id();
}

void Batch::add(const SendRequest &request)
{
	add_with_sges(request, 0);
}

void Batch::add(const SendRequest &request, const Sge &local)
{
	sges_[sges_used_] = local;
	add_with_sges(request, 1);
}

u32 Batch::add_transfer(shim_opcode opcode, const Segment &remote, Mapping::Cursor &local,
			u32 sge_limit)
{
	u32 length = 0;
	u32 count = 0;

	for (; count < sge_limit && length < remote.length; count++) {
		Sge &sge = sges_[sges_used_ + count];

		sge = local.take(remote.length - length);
		length += sge.length;
	}
	add_with_sges(transfer(opcode, remote), count);
	return length;
}

SendRequest Batch::transfer(shim_opcode opcode, const Segment &remote)
{
	SendRequest request{};

	request.opcode = opcode;
	request.remote = {remote.address, u32(remote.key)};
	return request;
}

void SendQueue::open(u32 depth)
{
	books_.with([&](Books &books) {
		books.last_posted = books.last_signalled = books.last_completed =
			Trail::first_id - 1;
		books.awaited_at_last_look = 0;
		books.unsignalled_operations = 0;
		books.depth = depth;
		books.stopped = false;
	});
}

void SendQueue::submit(Operation &first, Operation *second)
{
	books_.with([&](Books &books) {
		books.waiting.push_back(first);
		if (second)
			books.waiting.push_back(*second);
		post_waiting(books);
		if (!books.waiting.empty() && !books.stopped) {
			books.usage.stalls++;
			count(SHIM_COUNT_SEND_QUEUE_FULL);
		}
	});
}

// An operation that has asked for a completion waits for that one: siw lets later requests
// complete before an RDMA Read.
void SendQueue::complete(u64 id)
{
	List<Operation> finished;

	books_.with([&](Books &books) {
		books.last_completed = max(books.last_completed, id);
		for (auto at = books.posted.begin(); at != books.posted.end();) {
			Operation &operation = *at;

			if (operation.last_id_ > id)
				break;
			++at;
			if (operation.awaited_ && operation.last_id_ != id)
				continue;
			books.posted.remove(operation);
			finished.push_back(operation);
		}
		post_waiting(books);
	});
	while (Operation *operation = finished.pop_front())
		operation->retire(Outcome::done);
}

void SendQueue::post_waiting(Books &books)
{
	while (!books.waiting.empty() && !books.stopped) {
		const u32 room = books.depth - u32(books.last_posted - books.last_completed);

		if (room == 0)
			return;
		books.batch.restart(books.last_posted, room);
		fill_batch(books);
		books.last_posted = books.batch.last_id();

		// Some of the batch may be on its way all the same, so it all stays until the
		// drain.
		if (const Result<> posted = pair_.post(books.batch.requests_[0]); !posted) {
			books.stopped = true;
			lifecycle_.fail({Cause::post_failed, int(posted.error())});
		}
	}
}

void SendQueue::fill_batch(Books &books)
{
	Batch &batch = books.batch;

	while (!books.waiting.empty() && batch.has_room() && emit_first(books)) {
		Operation &operation = *books.waiting.pop_front();

		operation.last_id_ = batch.last_id();
		books.posted.push_back(operation);
		if (operation.awaited_ || ++books.unsignalled_operations == signal_interval)
			signal_last(books);
	}
	// A full queue must hold a signalled request, or nothing would ever make room.
	if (batch.last_id() - books.last_signalled >= books.depth / 2)
		signal_last(books);
}

bool SendQueue::emit_first(Books &books)
{
	Batch &batch = books.batch;
	Operation &operation = *books.waiting.front();
	const u32 first = batch.size();
	const bool finished = operation.emit(batch);

	for (const SendRequest &request : Span(batch.requests_, batch.size()).after(first)) {
		const PostedRequest posted = PostedRequest::of(request, operation.xid_);

		books.trail.note(request.id, posted);
		if (request.opcode == SHIM_OP_READ)
			books.usage.bytes_read += posted.length;
		else if (request.opcode != SHIM_OP_REGISTER)
			books.usage.bytes_sent += posted.length;
	}
	return finished;
}

void SendQueue::signal_last(Books &books)
{
	books.batch.requests_[books.batch.size_ - 1].flags |= SHIM_SEND_SIGNALLED;
	books.last_signalled = books.batch.last_id();
	books.unsignalled_operations = 0;
}

bool SendQueue::made_no_progress()
{
	return books_.with([](Books &books) {
		const Operation *oldest = books.posted.front();
		const bool overtaken = oldest && oldest->last_id_ < books.last_completed;
		const bool due = overtaken || books.last_signalled > books.last_completed;
		const u64 awaited = overtaken ? oldest->last_id_
				    : due     ? books.last_completed + 1
					      : 0;

		return std::exchange(books.awaited_at_last_look, awaited) == awaited && due;
	});
}

SendQueue::Usage SendQueue::usage()
{
	return books_.with([](Books &books) { return books.usage; });
}

Trail::Excerpt SendQueue::trail_up_to(u64 id)
{
	return books_.with([id](Books &books) { return books.trail.up_to(id, books.last_posted); });
}

void SendQueue::stop()
{
	books_.with([](Books &books) { books.stopped = true; });
}

void SendQueue::flush()
{
	List<Operation> left;

	books_.with([&](Books &books) {
		left.take_all(books.posted);
		left.take_all(books.waiting);
	});
	while (Operation *operation = left.pop_front())
		operation->retire(Outcome::flushed);
}

} // namespace rpcrdma
