// SPDX-License-Identifier: GPL-2.0-only
// An established connection: its completions, and the clock that bounds each wait on the peer.
#include <rpcrdma/core/connection.hpp>
#include <rpcrdma/proto/driver_quirks.hpp>

namespace rpcrdma {
namespace {

// Batches in one run, after which other connections get their turn.
constexpr u32 poll_budget = 16;

constexpr Duration late_poll_delay = milliseconds(20);
constexpr Duration tick_interval = seconds(1);
constexpr Duration trim_interval = seconds(10);
// Far beyond the device's retries. It catches a peer that asks us to retry without end.
constexpr Duration progress_timeout = seconds(30);

} // namespace

void Connection::poll()
{
	const Gate::Pass pass = use();

	if (!pass)
		return;
	for (u32 batch = 0; batch < poll_budget; batch++) {
		const u32 reaped = reap();

		role_.on_batch_end();
		if (reaped < reap_batch && !completions_.arm())
			return;
	}
	poll_.queue();
}

void Connection::poll_later()
{
	late_poll_.queue(late_poll_delay);
}

u32 Connection::reap()
{
	const Span<const Completion> completions = completions_.poll(reaped_);

	for (const Completion &completion : completions)
		handle(completion);
	return completions.size();
}

void Connection::handle(const Completion &completion)
{
	if (completion.id == marker_id) [[unlikely]] {
		markers_out_--;
	} else if (completion.status != SHIM_WC_SUCCESS) [[unlikely]] {
		note_failed(completion);
	} else if (completion.id == ReceiveQueue::work_id) {
		if (heard_.read() == 0)
			heard_.exchange(1);
		role_.on_receive(receives_.complete(completion));
	} else {
		sends_.complete(completion.id);
	}
}

// Only the id and the status mean anything. The request's memory stays where it is until the
// teardown releases everything at once.
void Connection::note_failed(const Completion &completion)
{
	if (completion.status == SHIM_WC_FLUSHED) {
		evidence_.flushed++;
		return fail({Cause::flushed});
	}
	if (evidence_.requests.empty()) {
		evidence_.status = completion.status;
		evidence_.vendor_error = completion.vendor_error;
		if (completion.id == ReceiveQueue::work_id)
			evidence_.requests.push({.length = terms_.offer.receive_size});
		else
			evidence_.requests = sends_.trail_up_to(completion.id);
	}
	fail({Cause::completion_failed, int(completion.status)});
}

void Connection::tick()
{
	const Gate::Pass pass = use();
	const Instant time = now();

	if (!pass)
		return watch_setup();

	if (!sends_.made_no_progress())
		last_progress_ = time;
	if (time.since(last_progress_) >= progress_timeout)
		fail({Cause::send_queue_stuck});

	if (heard_.exchange(0) != 0)
		last_heard_ = time;
	role_.on_tick(time.since(last_heard_));

	if (time.since(last_trim_) >= trim_interval) {
		last_trim_ = time;
		// Regions stay: qedr uses one until a completion has passed its last registration.
		messages_.trim();
		role_.trim_pools();
	}
	tick_.queue(tick_interval);
}

// An iWARP device leaves the matter to TCP, and completes a Write without an acknowledgement.
void Connection::probe()
{
	last_heard_ = now();
	if (!device_.limits().iwarp && !probes_refused_ && probe_.in_flight.exchange(1) == 0)
		sends_.submit(probe_);
}

bool Connection::Probe::emit(Batch &batch)
{
	const SendRequest request = Batch::transfer(SHIM_OP_WRITE, {});

	if (quirks::empty_write_needs_an_entry(device_.limits()))
		batch.add(request, {.key = device_.local_key()});
	else
		batch.add(request);
	return true;
}

} // namespace rpcrdma
