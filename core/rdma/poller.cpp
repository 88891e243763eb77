// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/rdma/poller.hpp>

namespace rpcrdma {
namespace {

// Batches in one run, after which other connections get their turn.
constexpr u32 poll_budget = 16;

// Time for a busy peer to post Receives.
constexpr Duration shortest_pause = milliseconds(15);

// The drain posts a marker to each queue, and waits for both to be flushed.
constexpr u64 marker_id = ReceiveQueue::work_id - 1;
// Some drivers, such as erdma in Linux 6.1, never flush what is posted after the error.
constexpr Duration drain_timeout = seconds(2);

bool is_success(const Completion &completion)
{
	return completion.status == SHIM_WC_SUCCESS && completion.id != marker_id;
}

} // namespace

Poller::Poller(Channel &channel, MessageSink &sink, Lifecycle &lifecycle, Gate &gate,
	       shim_workqueue queue)
	: channel_(channel), sink_(sink), lifecycle_(lifecycle), gate_(gate)
{
	poll_.bind<&Poller::poll>(*this, queue, "rpcrdma_poll");
	refill_.bind<&Poller::refill>(*this, queue, "rpcrdma_refill");
	late_poll_.bind<&Poller::poll_late>(*this, SHIM_WQ_COMPLETION, "rpcrdma_late_poll");
}

void Poller::poll()
{
	const Gate::Pass pass(gate_);

	if (!pass)
		return;
	for (u32 batch = 0; batch < poll_budget; batch++) {
		const u32 reaped = reap();

		if (reaped != 0 || batch == 0)
			sink_.on_batch_end(channel_);
		if (reaped < batch_size && !channel_.receive_completions_.arm())
			return channel_.sends().watch();
	}
	poll_.queue();
}

void Poller::poll_late()
{
	if (!channel_.sends().resume(shortest_pause))
		poll_later();
	channel_.sends().await_completions();
	poll_soon();
}

// What has waited for the Send Queue can be megabytes of single pages. Posting them in the poll
// would tie the connection to one CPU.
void Poller::refill()
{
	if (const Gate::Pass pass(gate_); pass)
		channel_.sends().refill();
}

// The Sends come first: they free what the messages need, and the error of one explains the
// Receives that it has flushed. Returns the larger of the two numbers.
u32 Poller::reap()
{
	const u32 sends = reap_sends();

	return max(sends, reap_receives());
}

u32 Poller::reap_sends()
{
	const Span<const Completion> completions = channel_.send_completions_.poll(batch_);
	const Span<const Completion> successes = successes_among(completions);

	if (!successes.empty() && channel_.sends().complete(successes))
		refill_.queue();
	return completions.size();
}

u32 Poller::reap_receives()
{
	const Span<const Completion> completions = channel_.receive_completions_.poll(batch_);

	if (completions.empty())
		return 0;

	if (heard_.read() == 0) [[unlikely]] {
		heard_.exchange(1);
		sink_.on_traffic();
	}

	const Span<const Completion> successes = successes_among(completions);
	if (!successes.empty()) {
		List<Receive> messages;

		evidence_.last_message = now();
		channel_.receives().complete(successes, evidence_.last_message, messages);
		sink_.on_messages(channel_, messages);
	}
	return completions.size();
}

Span<const Completion> Poller::successes_among(Span<const Completion> completions)
{
	for (const Completion &completion : completions) {
		if (!is_success(completion)) [[unlikely]]
			return weed_out_failures(completions);
	}
	return completions;
}

// Deals with them and with the drain's markers. The others move to the front of the batch.
Span<const Completion> Poller::weed_out_failures(Span<const Completion> completions)
{
	u32 successes = 0;

	for (const Completion &completion : completions) {
		if (is_success(completion))
			batch_[successes++] = completion;
		else if (completion.id == marker_id)
			markers_out_--;
		else
			note_failed(completion);
	}
	return completions.first(successes);
}

// Only the id and the status mean anything. The request's memory stays where it is until the
// teardown takes everything back at once.
void Poller::note_failed(const Completion &completion)
{
	if (completion.status == SHIM_WC_FLUSHED) {
		evidence_.flushed++;
		return lifecycle_.fail({Cause::flushed});
	}
	if (evidence_.requests.empty()) {
		evidence_.status = completion.status;
		evidence_.vendor_error = completion.vendor_error;
		if (completion.id == ReceiveQueue::work_id)
			evidence_.requests.push({.length = channel_.receives().buffer_size()});
		else
			evidence_.requests = channel_.sends().history_up_to(completion.id);
	}
	lifecycle_.fail({Cause::completion_failed, int(completion.status)});
}

// Handles what had completed before the failure: Replies, and perhaps the error behind it all.
// A device that takes no marker is past flushing; destroying the queue pair stops it as well.
void Poller::drain()
{
	const Instant start = now();
	QueuePair &pair = channel_.pair_;
	SendRequest send_marker = Batch::transfer(SHIM_OP_WRITE, {});
	const ReceiveRequest receive_marker = {nullptr, marker_id, nullptr, 0};

	send_marker.id = marker_id;
	send_marker.flags = SHIM_SEND_SIGNALLED;
	if (const Result<> flushing = pair.set_error()) {
		if (const Result<> posted = pair.post(send_marker))
			markers_out_++;
		if (const Result<> posted = pair.post(receive_marker))
			markers_out_++;
	}

	// A completion queue that has failed may have lost the markers.
	while (markers_out_ != 0 && completions_lost_.read() == 0 &&
	       now().since(start) < drain_timeout) {
		if (reap() == 0)
			shim_sleep_ms(1);
	}
	while (reap() != 0) {
	}
}

void Poller::cancel()
{
	refill_.cancel();
	late_poll_.cancel();
	poll_.cancel();
}

} // namespace rpcrdma
