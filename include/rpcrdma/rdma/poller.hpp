// SPDX-License-Identifier: GPL-2.0-only
// Takes a channel's completions, in a worker that the device's interrupt wakes.
#pragma once

#include <rpcrdma/rdma/channel.hpp>

namespace rpcrdma {

// Where the messages of a connection go. All may sleep, and never run twice at once.
class MessageSink {
public:
	// From the poll, or from the drain that ends it. It must take all the messages.
	virtual void on_messages(Channel &channel, List<Receive> &messages) = 0;
	// The same, before the first message since Poller::has_heard_from_peer().
	virtual void on_traffic() {}
	// From the poll, after each batch of completions. The first of a poll may be empty.
	virtual void on_batch_end(Channel &channel) = 0;

protected:
	~MessageSink() = default;
};

class Poller {
public:
	Poller(Channel &channel, MessageSink &sink, Lifecycle &lifecycle, Gate &gate,
	       shim_workqueue queue);

	// Any context. The poll does nothing unless the gate is open.
	void poll_soon() { poll_.queue(); }
	// This one also takes all of the Send Queue's completions that are due by then, and ends
	// its pause.
	void poll_later() { late_poll_.queue(late_poll_delay); }
	// Before the first poll.
	void on_established() { evidence_.last_message = now(); }
	void on_completions_lost() { completions_lost_.exchange(1); }
	// Whether a message has come since the last time.
	bool has_heard_from_peer() { return heard_.exchange(0) != 0; }

	// For the teardown, once the gate is closed. All sleep.
	u32 reap();
	void drain();
	// The completion queues must be gone.
	void cancel();
	const Evidence &evidence() const { return evidence_; }

private:
	static constexpr u32 batch_size = 16;
	static constexpr Duration late_poll_delay = milliseconds(20);

	void poll();
	void poll_late();
	void refill();
	u32 reap_sends();
	u32 reap_receives();
	Span<const Completion> successes_among(Span<const Completion> completions);
	RARE Span<const Completion> weed_out_failures(Span<const Completion> completions);
	void note_failed(const Completion &completion);

	Channel &channel_;
	MessageSink &sink_;
	Lifecycle &lifecycle_;
	Gate &gate_;
	Work poll_;
	Work late_poll_;
	Work refill_;
	Completion batch_[batch_size]{};
	u32 markers_out_ = 0;
	Evidence evidence_;
	Atomic completions_lost_;
	Atomic heard_;
};

} // namespace rpcrdma
