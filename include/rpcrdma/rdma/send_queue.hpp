// SPDX-License-Identifier: GPL-2.0-only
// Everything that a connection posts to its Send Queue goes through here, in order.
//
// Work requests are numbered as they are posted, and the number is their id. A completion frees
// the entries of all earlier ones too, so two counters give the exact number of free entries and
// few requests need to be signalled. An operation that finds the queue full waits here, not in
// its thread, and one that is longer than the queue goes out in pieces.
//
// Its completions interrupt only while something waits for one. The others lie in their own queue
// until the next message brings a poll.
#pragma once

#include <rpcrdma/base/list.hpp>
#include <rpcrdma/memory/mapping.hpp>
#include <rpcrdma/memory/pool.hpp>
#include <rpcrdma/proto/chunks.hpp>
#include <rpcrdma/rdma/lifecycle.hpp>
#include <rpcrdma/rdma/queue_plan.hpp>
#include <rpcrdma/rdma/send_history.hpp>

namespace rpcrdma {

// What a channel has done, which a connection adds up over its attempts.
struct ChannelCounters {
	u64 bytes_sent = 0; // by our Sends and RDMA Writes
	u64 bytes_received = 0;
	u64 send_queue_stalls = 0;
	u64 local_invalidations = 0;
	u64 regions_made = 0;

	void add(const ChannelCounters &other);
};

// The work requests of one doorbell. Each is recorded as it is added, while its kind is known.
class Batch : Pinned {
public:
	// For one more work request of any kind.
	bool has_room() const
	{
		return size_ < limit_ && sges_used_ + max_transfer_sges <= max_sges;
	}

	// A request without scatter entries, which the function writes in its place.
	template <class Describe>
	void add_described(Describe describe)
	{
		SendRequest &added = requests_[size_];

		describe(added);
		link(added, 0, added.length);
	}

	void add(const SendRequest &request, const Sge &local);
	void add_send(const Sge &local, std::optional<RemoteKey> key_to_invalidate);
	// An RDMA Read or Write of all or the first part of the segment. Returns its length.
	u32 add_transfer(shim_opcode opcode, const Segment &remote, Mapping::Cursor &local,
			 u32 sge_limit);

	// Nothing follows the next request until SendQueue::resume().
	void pause_after_next()
	{
		limit_ = size_ + 1;
		pauses_ = true;
	}

	static SendRequest transfer(shim_opcode opcode, const Segment &remote);

private:
	friend class SendQueue;

	// Room for 1 MiB and its Send, or for 400 KiB if no two pages are adjacent. Every
	// connection pays for it, even an idle one.
	static constexpr u32 max_requests = 18;
	static constexpr u32 max_sges = 128;

	void restart(u64 posted, u32 limit);
	void link(SendRequest &added, u32 count, u32 length);
	void record(u64 id, const PostedRequest &request);
	u64 last_id() const { return posted_ + size_; }

	u64 posted_ = 0;
	u32 limit_ = 0;
	u32 size_ = 0;
	u32 sges_used_ = 0;
	bool pauses_ = false;
	Xid xid_{}; // of the operation that is adding requests

	// Of all batches so far.
	SendHistory history_;
	u64 bytes_sent_ = 0;
	u64 bytes_read_ = 0;
	u64 invalidations_ = 0;

	SendRequest requests_[max_requests]{};
	Sge sges_[max_sges]{};
};

struct SendQueueState;

enum class Outcome : u8 { done, flushed };

// How an operation learns that it is done.
enum class Signal : u8 {
	shared,	 // from the completion of any later request
	own,	 // from a completion of its own, which may wait for the next poll
	awaited, // from one of its own, at once
};

// One or more work requests. From submit() until retire() it belongs to the queue.
class Operation : public ListNode<> {
public:
	// Adds what the batch has room for, at least one request. Returns true after the last.
	// Runs under the queue's lock.
	virtual bool emit(Batch &batch) = 0;
	// The device has let go of its memory. Runs in the connection's workers, without a lock.
	virtual void retire(Outcome outcome) = 0;

protected:
	~Operation() = default;

	Signal signal_ = Signal::shared;
	// The RPC that it serves, for the history.
	Xid xid_{};

private:
	friend class SendQueue;

	GuardedBy<u64, SendQueueState> last_id_;
};

struct SendQueueState {
	static constexpr char lock_name[] = "rpcrdma_send";

	List<Operation> waiting; // the first may be partly posted
	List<Operation> posted;
	List<Operation> overtaken; // by a later completion, while they wait for their own
	u64 last_posted = SendHistory::first_id - 1;
	u64 last_signalled = last_posted;
	u64 last_completed = last_posted;
	u64 awaited_up_to = 0;
	u64 awaited_at_last_look = 0;
	u64 stalls = 0;
	u32 awaited_operations = 0;
	u32 unsignalled_operations = 0;
	u32 depth = 0;
	bool stopped = true;
	Instant paused_at;
	Batch batch;

	bool is_watched() const
	{
		return awaited_operations != 0 || last_completed < awaited_up_to ||
		       !waiting.empty();
	}
};

class SendQueue {
public:
	// At most this many operations in a row go without a completion.
	static constexpr u32 signal_interval = 8;

	SendQueue(QueuePair &pair, CompletionQueue &completions, Lifecycle &lifecycle)
		: pair_(pair), completions_(completions), lifecycle_(lifecycle)
	{
	}

	// Sleeps.
	Result<> open(u32 depth);

	// Never sleeps or fails: trouble fails the connection, whose teardown retires everything.
	// Both operations go out with one doorbell.
	void submit(Operation &first, Operation *second = nullptr);

	// The same. It is cheaper for a message that finds room, as most do.
	template <class T>
	void submit(Pooled<T> pooled)
	{
		T &operation = *pooled.leak();

		queue_.with([&](SendQueueState &queue) {
			if (!post_at_once(queue, operation)) [[unlikely]]
				post_in_turn(queue, operation, nullptr);
		});
	}

	// Has the completions that are due bring a poll, or the next one if none is.
	void await_completions();

	// From the poll: these work requests have succeeded. Returns true if operations wait for
	// the entries that are now free, and then refill() must follow.
	bool complete(Span<const Completion> successes);
	void refill();
	// The poll is about to rest.
	void watch();

	// Ends a pause that has lasted this long. Returns false if it goes on.
	bool resume(Duration pause);

	// Whether all operations have retired.
	bool is_idle() const;
	// True if a completion has been due since the previous call, and none has come.
	bool made_no_progress();

	// Those that work requests of this queue raise.
	ChannelCounters counters() const;
	// The work request with this id, which has failed, and those before it.
	Evidence::Requests history_up_to(u64 id) const;

	// Nothing more is posted.
	void stop();
	// Retires what is left. The queue pair must be gone.
	void flush();

private:
	static void enqueue(SendQueueState &queue, Operation &operation);
	static void collect(SendQueueState &queue, Span<const Completion> successes,
			    List<Operation> &finished);
	RARE static void collect_overtaken(SendQueueState &queue, u64 id,
					   List<Operation> &finished);
	static void count_as_finished(SendQueueState &queue, const Operation &operation);
	void arm_if_watched(SendQueueState &queue);
	OUT_OF_LINE void post_in_turn(SendQueueState &queue, Operation &first, Operation *second);
	void post_waiting(SendQueueState &queue);
	static bool start_batch(SendQueueState &queue);
	static void on_emitted(SendQueueState &queue, Operation &operation);
	void post_batch(SendQueueState &queue);
	static void signal_last(SendQueueState &queue);

	// Returns false if all or a part of the operation has yet to be posted.
	template <class T>
	bool post_at_once(SendQueueState &queue, T &operation)
	{
		if (!queue.waiting.empty() || operation.signal_ == Signal::awaited ||
		    !start_batch(queue))
			return false;

		const bool is_whole = emit(queue, operation);

		if (is_whole)
			on_emitted(queue, operation);
		post_batch(queue);
		return is_whole;
	}

	template <class T>
	static bool emit(SendQueueState &queue, T &operation)
	{
		queue.batch.xid_ = operation.xid_;
		return operation.emit(queue.batch);
	}

	QueuePair &pair_;
	CompletionQueue &completions_;
	Lifecycle &lifecycle_;
	Locked<SendQueueState> queue_;
};

} // namespace rpcrdma
