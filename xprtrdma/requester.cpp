// SPDX-License-Identifier: GPL-2.0-only
#include "requester.hpp"

#include <rpcrdma/rdma/driver_quirks.hpp>

namespace rpcrdma::client {

// A Call has at most a Read chunk and a Write or Reply chunk.
constexpr u32 chunks_per_call = 2;
// The head, the tail and the overflow of a Long message each take a region of their own.
constexpr u32 extra_regions_per_chunk = 3;
// Bounce buffers move a partial page off its place in a page, which makes a gap: at both ends of
// the pages, and at the end of the overflow.
constexpr u32 extra_regions_if_bounced = 3;
// An invalidation waits for earlier Sends, and so for the peer. Closing the connection does not.
constexpr Duration fence_timeout = seconds(1);
// A lost Call may still reach the server, while NFS or the application sends a newer one. This is
// how long nfsd remembers a Call.
constexpr Duration orphan_lifetime = seconds(120);

SetupResult<> Requester::prepare(Channel &channel, u32 slots, u32 other_receives)
{
	ReceiveQueue &receives = channel.receives();
	const u32 if_bounced = channel.limits().regions_with_gaps ? 0 : extra_regions_if_bounced;

	if (quirks::lacks_local_invalidate(channel.limits()))
		return Failure{Cause::unsuitable_device, int(Errno::not_supported)};

	const RegionPlan regions = TRY(channel.reserve_regions(
		max_chunk_pages, extra_regions_per_chunk + if_bounced, chunks_per_call));
	if (regions.regions_needed - if_bounced > max_offered_segments)
		return Failure{Cause::unsuitable_device, int(Errno::too_large)};
	TRY(blame(Cause::no_resources,
		  mappings_.pool.open(Mapping::Config::of(channel.domain(), max_chunk_pages),
				      chunks_per_call, chunks_per_call * slots)));
	mappings_.for_small_chunks = Mapping::Config::of(channel.domain(), small_chunk_pages);
	if (receives.provide(other_receives + 1, SHIM_PATIENT) <= other_receives)
		return Failure{Cause::no_resources, int(Errno::no_memory)};

	current_ = {
		.other_receives = other_receives,
		.chunk_segments = min(regions.regions_needed, max_offered_segments),
		.credit_request = Credits(min(slots, receives.capacity() - other_receives)),
		.needs_grant = statistics_.calls != 0, // sunrpc starts with a NULL Call of its own
	};
	outstanding_.with([](OutstandingCalls &outstanding) {
		outstanding.window = {};
		outstanding.holds_back = outstanding.has_held_back_a_call = false;
	});
	xprt_.show_window(1);
	return Done{};
}

// sunrpc resends the Calls that are still wanted, once it learns of the disconnect.
void Requester::on_drained()
{
	const auto end_oldest = [](OutstandingCalls &outstanding) {
		Call *call = outstanding.calls.front();

		if (call)
			outstanding.apply(*call, CallEvent::answered_or_lost);
		return call;
	};

	mappings_.pool.close();
	outstanding_.with([](OutstandingCalls &outstanding) { outstanding.null_call.reset(); });
	while (Call *call = outstanding_.with(end_oldest))
		on_fenced(*call);
}

void Requester::end_call(Call &call)
{
	const auto abandon = [&](OutstandingCalls &outstanding) {
		if (outstanding.state_of(call) != CallState::idle) [[unlikely]] {
			outstanding.apply(call, CallEvent::abandon);
		} else {
			outstanding.unlist_if_lost(call);
			outstanding.untie(call);
		}
		return outstanding.state_of(call);
	};

	call.overflow.free_pages();
	for (;;) {
		const CallState state = outstanding_.with(abandon);

		if (state == CallState::idle)
			return call.recycle();
		if (state == CallState::abandoned)
			return;
		cancel(call);
	}
}

// Returns once the server cannot reach the Call's memory. Without a Pass the teardown is already
// seeing to that.
void Requester::cancel(Call &call)
{
	const auto is_fenced = [&] {
		const CallState state = outstanding_.with(
			[&](OutstandingCalls &outstanding) { return outstanding.state_of(call); });

		return state == CallState::idle || state == CallState::cancelled;
	};

	if (const Connection::Pass channel = connection_.use()) {
		if (start_cancelling(*channel, call)) {
			fence(*channel, call);
			connection_.poll_soon(); // which tells stalled senders what has come free
		}
	}
	if (call_fenced_.wait_for(fence_timeout, is_fenced))
		return;
	connection_.fail({Cause::fence_timeout});
	call_fenced_.wait(is_fenced);
}

// Returns true if the caller is to fence it. After a Reply, invalidating is enough on any device,
// since the Reply follows all transfers.
bool Requester::start_cancelling(const Channel &channel, Call &call)
{
	return outstanding_.with([&](OutstandingCalls &outstanding) {
		if (outstanding.state_of(call) == CallState::sent &&
		    call.chunks.registration().exposed() &&
		    quirks::transfers_outlive_invalidation(channel.limits())) {
			connection_.fail({Cause::cancelled_call});
			return false;
		}
		return outstanding.apply(call, CallEvent::cancel);
	});
}

// sunrpc times the Calls that have a task. Only a new connection frees the credit of another.
bool Requester::check_deadlines()
{
	const Instant time = now();

	return outstanding_.with([&](OutstandingCalls &outstanding) {
		for (const Call &call : outstanding.calls) {
			if (outstanding.state_of(call) == CallState::abandoned &&
			    time.since(call.sent_at) > call.timeout)
				connection_.fail({Cause::reply_timeout});
		}
		if (const auto &ours = outstanding.null_call;
		    ours && time.since(ours->sent_at) > ours->timeout)
			connection_.fail({Cause::reply_timeout});
		return !outstanding.calls.empty() || outstanding.null_call;
	});
}

Load Requester::load() const
{
	return outstanding_.with([](const OutstandingCalls &outstanding) {
		const auto &orphaned = outstanding.orphaned_at;

		return Load{outstanding.window.in_use(),
			    outstanding.tied_calls != 0 ||
				    (orphaned && now().since(*orphaned) < orphan_lifetime),
			    outstanding.has_held_back_a_call};
	});
}

void Requester::hold_back(bool holds_back)
{
	const bool held_back = outstanding_.with([&](OutstandingCalls &outstanding) {
		outstanding.has_held_back_a_call &= holds_back;
		return std::exchange(outstanding.holds_back, holds_back);
	});

	if (held_back && !holds_back)
		connection_.poll_soon(); // which tells stalled senders
}

RpcUsage Requester::usage() const
{
	RpcUsage usage = {
		.rpcs = statistics_.calls,
		.bytes_readable = statistics_.bytes_readable,
		.bytes_placed = statistics_.bytes_placed,
		.stalls = statistics_.stalls,
		.memory = mappings_.pool.usage().memory,
	};

	const auto note = [&](Instant sent) {
		usage.oldest_call = min(sent, usage.oldest_call.value_or(sent));
	};

	outstanding_.with([&](OutstandingCalls &outstanding) {
		usage.credits = outstanding.window.size();
		usage.credits_used = outstanding.window.in_use();
		for (const Call &call : outstanding.calls)
			note(call.first_sent_at);
		for (const Call &call : outstanding.lost)
			note(call.first_sent_at);
		if (outstanding.null_call)
			note(outstanding.null_call->sent_at);
	});
	return usage;
}

void Requester::take_latency(Histogram &latency)
{
	outstanding_.with([&](OutstandingCalls &outstanding) {
		latency = outstanding.latency;
		outstanding.latency = {};
	});
}

bool Requester::has_cancelled_calls()
{
	return outstanding_.with([](OutstandingCalls &outstanding) {
		bool has_any = false;

		for (const Call &call : outstanding.calls) {
			const CallState state = outstanding.state_of(call);

			has_any |= state != CallState::sent && state != CallState::completing;
		}
		return has_any;
	});
}

} // namespace rpcrdma::client
