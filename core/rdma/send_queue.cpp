// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/kernel/settings.hpp>
#include <rpcrdma/rdma/send_queue.hpp>

namespace rpcrdma {

void Batch::restart(u64 posted, u32 limit)
{
	posted_ = posted;
	limit_ = min(limit, max_requests);
	size_ = sges_used_ = 0;
}

// The request and its scatter entries are already in place, after those in use. irdma looks at the
// first entry whatever the count, unless there is no pointer.
void Batch::link(SendRequest &added, u32 count, u32 length)
{
	added.length = length;

	const PostedRequest posted = PostedRequest::of(added, xid_);

	added.next = nullptr;
	added.sges = count == 0 ? nullptr : &sges_[sges_used_];
	added.sge_count = count;
	added.flags = 0;
	if (size_ != 0)
		requests_[size_ - 1].next = &added;
	sges_used_ += count;
	size_++;
	added.id = last_id();
	record(added.id, posted);
}

void Batch::record(u64 id, const PostedRequest &request)
{
	history_.note(id, request);
	if (request.opcode == SHIM_OP_READ)
		bytes_read_ += request.length;
	else if (request.opcode == SHIM_OP_INVALIDATE)
		invalidations_++;
	else if (request.opcode != SHIM_OP_REGISTER)
		bytes_sent_ += request.length;
}

void Batch::add(const SendRequest &request, const Sge &local)
{
	sges_[sges_used_] = local;
	link(requests_[size_] = request, 1, local.length);
}

void Batch::add_send(const Sge &local, std::optional<RemoteKey> key_to_invalidate)
{
	SendRequest &send = requests_[size_];

	sges_[sges_used_] = local;
	send.opcode = key_to_invalidate ? SHIM_OP_SEND_WITH_INVALIDATE : SHIM_OP_SEND;
	send.invalidate_key = u32(key_to_invalidate.value_or(RemoteKey{}));
	link(send, 1, local.length);
}

u32 Batch::add_transfer(shim_opcode opcode, const Segment &remote, Mapping::Cursor &local,
			u32 sge_limit)
{
	const u32 start = local.position();
	const u32 count = local.take({&sges_[sges_used_], sge_limit}, remote.length);
	const u32 length = local.position() - start;

	link(requests_[size_] = transfer(opcode, remote), count, length);
	return length;
}

SendRequest Batch::transfer(shim_opcode opcode, const Segment &remote)
{
	SendRequest request{};

	request.opcode = opcode;
	request.remote = {remote.address, u32(remote.key)};
	return request;
}

Result<> SendQueue::open(u32 depth)
{
	SendHistory history;

	TRY(history.open(depth));
	queue_.with([&](SendQueueState &queue) {
		queue.batch.history_.swap(history);
		queue.depth = depth;
		queue.stopped = false;
	});
	return Done{};
}

void SendQueue::submit(Operation &first, Operation *second)
{
	queue_.with([&](SendQueueState &queue) { post_in_turn(queue, first, second); });
}

void SendQueue::post_in_turn(SendQueueState &queue, Operation &first, Operation *second)
{
	const bool was_watched = queue.is_watched();
	// What already waits is left to refill(), since the caller may be the poll.
	const bool is_first = queue.waiting.empty();

	enqueue(queue, first);
	if (second)
		enqueue(queue, *second);
	if (is_first)
		post_waiting(queue);
	if (!queue.waiting.empty() && !queue.stopped && !queue.batch.pauses_) {
		queue.stalls++;
		count(SHIM_COUNT_SEND_QUEUE_FULL);
	}
	if (!was_watched)
		arm_if_watched(queue);
}

void SendQueue::enqueue(SendQueueState &queue, Operation &operation)
{
	queue.waiting.push_back(operation);
	queue.awaited_operations += operation.signal_ == Signal::awaited ? 1 : 0;
}

void SendQueue::await_completions()
{
	queue_.with([this](SendQueueState &queue) {
		queue.awaited_up_to = max(queue.last_signalled, queue.last_completed + 1);
		arm_if_watched(queue);
	});
}

void SendQueue::watch()
{
	queue_.with([this](SendQueueState &queue) { arm_if_watched(queue); });
}

// While it is watched, the completion queue is armed, or a poll is under way that ends in watch().
void SendQueue::arm_if_watched(SendQueueState &queue)
{
	if (queue.is_watched() && !queue.stopped)
		completions_.arm_or_notify();
}

// An operation that has asked for a completion waits for that one: siw lets later requests
// complete before an RDMA Read.
void SendQueue::collect(SendQueueState &queue, Span<const Completion> successes,
			List<Operation> &finished)
{
	auto next = queue.posted.begin();

	for (const Completion &success : successes) {
		const u64 id = success.id;

		queue.last_completed = max(queue.last_completed, id);
		if (!queue.overtaken.empty()) [[unlikely]]
			collect_overtaken(queue, id, finished);
		while (next != queue.posted.end()) {
			Operation &operation = *next;

			if (operation.last_id_.get(queue) > id)
				break;
			++next;
			if (operation.last_id_.get(queue) == id) {
				count_as_finished(queue, operation);
				break;
			}
			if (operation.signal_ != Signal::shared) [[unlikely]] {
				queue.posted.remove(operation);
				queue.overtaken.push_back(operation);
			}
		}
	}
	finished.take_until(queue.posted, next);
}

void SendQueue::collect_overtaken(SendQueueState &queue, u64 id, List<Operation> &finished)
{
	for (Operation &operation : queue.overtaken) {
		if (operation.last_id_.get(queue) == id) {
			count_as_finished(queue, operation);
			queue.overtaken.remove(operation);
			return finished.push_back(operation);
		}
	}
}

void SendQueue::count_as_finished(SendQueueState &queue, const Operation &operation)
{
	queue.awaited_operations -= operation.signal_ == Signal::awaited ? 1 : 0;
}

bool SendQueue::complete(Span<const Completion> successes)
{
	List<Operation> finished;
	const bool needs_refill = queue_.with([&](SendQueueState &queue) {
		collect(queue, successes, finished);
		return !queue.waiting.empty();
	});

	finished.hand_over_each([](Operation &operation) { operation.retire(Outcome::done); });
	return needs_refill;
}

void SendQueue::refill()
{
	queue_.with([this](SendQueueState &queue) { post_waiting(queue); });
}

void SendQueue::post_waiting(SendQueueState &queue)
{
	List<Operation> &waiting = queue.waiting;

	while (!waiting.empty() && start_batch(queue)) {
		while (!waiting.empty() && queue.batch.has_room() && emit(queue, *waiting.front()))
			on_emitted(queue, *waiting.pop_front());
		post_batch(queue);
	}
}

// Returns false if nothing can be posted now.
bool SendQueue::start_batch(SendQueueState &queue)
{
	const u32 room = queue.depth - u32(queue.last_posted - queue.last_completed);

	if (room == 0 || queue.stopped || queue.batch.pauses_)
		return false;
	queue.batch.restart(queue.last_posted, room);
	return true;
}

void SendQueue::on_emitted(SendQueueState &queue, Operation &operation)
{
	operation.last_id_.get(queue) = queue.batch.last_id();
	queue.posted.push_back(operation);
	if (operation.signal_ != Signal::shared ||
	    ++queue.unsignalled_operations == signal_interval)
		signal_last(queue);
}

void SendQueue::post_batch(SendQueueState &queue)
{
	queue.last_posted = queue.batch.last_id();
	// A full queue must hold a signalled request, or nothing would ever make room.
	if (queue.last_posted - queue.last_signalled >= queue.depth / 2)
		signal_last(queue);
	if (queue.batch.pauses_) [[unlikely]]
		queue.paused_at = now();

	// Some of the batch may be on its way all the same, so it all stays until the drain.
	if (const Result<> posted = pair_.post(queue.batch.requests_[0]); !posted) {
		queue.stopped = true;
		lifecycle_.fail({Cause::post_failed, int(posted.error())});
	}
}

void SendQueue::signal_last(SendQueueState &queue)
{
	queue.batch.requests_[queue.batch.size_ - 1].flags |= SHIM_SEND_SIGNALLED;
	queue.last_signalled = queue.batch.last_id();
	queue.unsignalled_operations = 0;
}

bool SendQueue::resume(Duration pause)
{
	return queue_.with([&](SendQueueState &queue) {
		if (queue.batch.pauses_ && now().since(queue.paused_at) >= pause) {
			queue.batch.pauses_ = false;
			post_waiting(queue);
		}
		return !queue.batch.pauses_;
	});
}

bool SendQueue::is_idle() const
{
	return queue_.with([](const SendQueueState &queue) {
		return queue.overtaken.empty() && queue.posted.empty() && queue.waiting.empty();
	});
}

bool SendQueue::made_no_progress()
{
	return queue_.with([](SendQueueState &queue) {
		const Operation *overtaken = queue.overtaken.front();
		const bool due = overtaken || queue.last_signalled > queue.last_completed;
		const u64 awaited = overtaken ? overtaken->last_id_.get(queue)
				    : due     ? queue.last_completed + 1
					      : 0;

		return std::exchange(queue.awaited_at_last_look, awaited) == awaited && due;
	});
}

ChannelCounters SendQueue::counters() const
{
	return queue_.with([](const SendQueueState &queue) {
		return ChannelCounters{.bytes_sent = queue.batch.bytes_sent_,
				       .bytes_received = queue.batch.bytes_read_,
				       .send_queue_stalls = queue.stalls,
				       .local_invalidations = queue.batch.invalidations_};
	});
}

Evidence::Requests SendQueue::history_up_to(u64 id) const
{
	return queue_.with([&](const SendQueueState &queue) {
		return queue.batch.history_.up_to(id, queue.last_posted);
	});
}

void SendQueue::stop()
{
	queue_.with([](SendQueueState &queue) { queue.stopped = true; });
}

void SendQueue::flush()
{
	List<Operation> left;

	queue_.with([&](SendQueueState &queue) {
		left.take_all(queue.overtaken);
		left.take_all(queue.posted);
		left.take_all(queue.waiting);
	});
	while (Operation *operation = left.pop_front())
		operation->retire(Outcome::flushed);
}

} // namespace rpcrdma
