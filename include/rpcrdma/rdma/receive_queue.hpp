// SPDX-License-Identifier: GPL-2.0-only
// The Receive buffers of a connection. Each is posted, or held by the role, or idle until it is
// needed, or until there are enough to be worth a doorbell.
#pragma once

#include <optional>
#include <rpcrdma/memory/dma_buffer.hpp>
#include <rpcrdma/proto/chunks.hpp>
#include <rpcrdma/rdma/lifecycle.hpp>

namespace rpcrdma {

class ReceiveQueue;
struct Held;
struct ReceiveBuffers;

class Receive : public ListNode<>, public ListNode<Held> {
public:
	// Lets a role keep state of its own with each buffer, in a class derived from this one.
	struct Kind {
		Result<Receive *> (*make)(shim_effort);
		void (*unmake)(Receive *);
		u32 size;

		template <class T>
		static constexpr Kind of()
		{
			return {[](shim_effort effort) -> Result<Receive *> {
					return TRY(make_with<T>(effort)).leak();
				},
				[](Receive *receive) {
					rpcrdma::unmake(static_cast<T *>(receive));
				},
				sizeof(T)};
		}
	};

	Bytes message() const { return buffer_.bytes().first(length_); }
	// The key of ours that the message has invalidated.
	std::optional<RemoteKey> invalidated() const { return invalidated_; }
	// Gives it back to its queue, at any time after its completion.
	void recycle();
	// Instead, from the poll, for a message that has used no credit. It is posted again at
	// once.
	void repost();

private:
	friend class ReceiveQueue;

	ReceiveQueue *queue_ = nullptr;
	DmaBuffer buffer_;
	GuardedBy<Instant, ReceiveBuffers> arrival_;
	u32 length_ = 0;
	std::optional<RemoteKey> invalidated_;
};

struct ReceiveBuffers {
	static constexpr char lock_name[] = "rpcrdma_receive";

	List<Receive> posted;
	List<Receive> idle;
	List<Receive, Held> held; // oldest first
	u32 posted_count = 0;
	u32 idle_count = 0;
	u32 owned = 0;
	u32 offered = 0;
	u32 low_water = 1;
	u32 ceiling = 0;
	u32 memory_each = 0;
	u64 bytes = 0;
	bool stopped = true;

	u32 held_count() const { return owned - posted_count - idle_count; }
	u32 postable() const { return min(idle_count, max(ceiling, posted_count) - posted_count); }
};

class ReceiveQueue {
public:
	// Receives are posted this many at a time, which takes as many buffers to spare.
	static constexpr u32 batch_size = 8;
	// The id of every Receive: they complete in order, so that needs no number.
	static constexpr u64 work_id = ~0ULL;

	struct Config {
		Receive::Kind kind;
		u32 buffer_size;
	};

	struct Usage {
		u32 owned = 0;
		u32 posted = 0;
		u32 held = 0;
		std::optional<Instant> oldest_held;
		u64 bytes = 0;
		u64 memory = 0;
	};

	ReceiveQueue(QueuePair &pair, DmaRegistry &registry, Lifecycle &lifecycle)
		: pair_(pair), registry_(registry), lifecycle_(lifecycle)
	{
	}

	~ReceiveQueue() { check(usage().memory == 0); }

	void open(const Config &config, u32 depth);

	// For a requester, whose buffers only grow in number. The most that provide() can reach:
	u32 capacity() const { return depth_ - batch_size; }
	// Sees to it that count buffers are always either posted or held. Returns the number for
	// which that holds, which is lower if memory is short. Sleeps; for the workers only.
	u32 provide(u32 count, shim_effort effort);

	// For a responder, which sets the numbers itself, from its setup or its poll. Below the low
	// water mark no buffer waits for a batch, and at the ceiling none is posted.
	void keep_posted(u32 low_water, u32 ceiling);
	// Posts what it can, even if it adds none. Returns how many it could add. Sleeps.
	OUT_OF_LINE u32 add_buffers(u32 count, shim_effort effort);
	void free_idle_beyond(u32 owned);
	// Whether an arrival has taken it below the mark since add_buffers().
	bool has_run_low() const { return has_run_low_; }
	// All that were ever posted, less those that were reposted. It wraps around.
	u32 offered() const { return offered_.read(); }
	u32 depth() const { return depth_; }

	// Fills the empty list. The role holds each buffer from here until it recycles it. Sleeps.
	void complete(Span<const Completion> successes, Instant time, List<Receive> &arrived);

	u32 buffer_size() const { return config_.buffer_size; }
	Usage usage() const;

	// Nothing more is posted, and what is recycled is freed.
	void stop();
	// Frees all that is not held. The queue pair must be gone.
	void flush();

private:
	friend class Receive;

	void recycle(Receive &receive);
	RARE void repost(Receive &receive);
	OUT_OF_LINE void post_idle(ReceiveBuffers &buffers, u32 total);

	QueuePair &pair_;
	DmaRegistry &registry_;
	Lifecycle &lifecycle_;
	Config config_{};
	u32 depth_ = 0;
	u32 provided_ = 0; // buffers that provide() has added
	bool has_run_low_ = false;
	Published offered_;
	Locked<ReceiveBuffers> buffers_;
};

inline void Receive::recycle()
{
	queue_->recycle(*this);
}

inline void Receive::repost()
{
	queue_->repost(*this);
}

} // namespace rpcrdma
