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

// The work requests of one doorbell.
class Batch : Pinned {
public:
	// For one more work request of any kind.
	bool has_room() const
	{
		return size_ < limit_ && sges_used_ + max_transfer_sges <= max_sges;
	}

	u32 size() const { return size_; }

	// A request without scatter entries is written in its place, and then added.
	SendRequest &next() { return requests_[size_]; }
	void add_next() { link(0, next().length); }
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
	void link(u32 count, u32 length);
	u64 last_id() const { return posted_ + size_; }

	u64 posted_ = 0;
	u32 limit_ = 0;
	u32 size_ = 0;
	u32 sges_used_ = 0;
	bool pauses_ = false;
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

// What a channel has done, which a connection adds up over its attempts.
struct ChannelCounters {
	u64 bytes_sent = 0; // by our Sends and RDMA Writes
	u64 bytes_received = 0;
	u64 send_queue_stalls = 0;
	u64 local_invalidations = 0;
	u64 regions_made = 0;

	void add(const ChannelCounters &other);
};

struct SendQueueState {
	static constexpr char lock_name[] = "rpcrdma_send";

	List<Operation> waiting; // the first may be partly posted
	List<Operation> posted;
	u64 last_posted = SendHistory::first_id - 1;
	u64 last_signalled = last_posted;
	u64 last_completed = last_posted;
	u64 awaited_up_to = 0;
	u64 awaited_at_last_look = 0;
	u32 awaited_operations = 0;
	u32 unsignalled_operations = 0;
	u32 depth = 0;
	bool stopped = true;
	Instant paused_at;
	ChannelCounters counters;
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

	template <class T>
	void submit(Pooled<T> operation)
	{
		submit(*operation.leak());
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
	static void collect(SendQueueState &queue, u64 id, List<Operation> &finished);
	void arm_if_watched(SendQueueState &queue);
	void post_waiting(SendQueueState &queue);
	void fill_batch(SendQueueState &queue);
	bool emit_first(SendQueueState &queue);
	static void signal_last(SendQueueState &queue);

	QueuePair &pair_;
	CompletionQueue &completions_;
	Lifecycle &lifecycle_;
	Locked<SendQueueState> queue_;
	SendHistory history_; // under the same lock, once it is open
};

} // namespace rpcrdma
