// SPDX-License-Identifier: GPL-2.0-only
#include "requester.hpp"

#include <rpcrdma/proto/driver_quirks.hpp>

namespace rpcrdma::client {
namespace {

constexpr u32 reserved_calls = 4;
// A Call has at most a Read chunk and a Write or Reply chunk.
constexpr u32 chunks_per_call = 2;
// The head, the tail and the spill of a Long message each take a region of their own.
constexpr u32 extra_regions_per_chunk = 3;
// Bounce buffers move a partial page off its place in a page, which makes a gap: at both ends of
// the pages, and at the end of the spill.
constexpr u32 extra_regions_if_bounced = 3;
// An invalidation waits for earlier Sends, and so for the peer. Closing the connection does not.
constexpr Duration fence_timeout = seconds(1);

} // namespace

Requester::Requester(const RpcTransport &transport, Connection &connection, Statistics &statistics)
	: transport_(transport), connection_(connection), statistics_(statistics),
	  chunk_pools_{connection.device(), connection.regions(), {}}
{
}

// Beside one Call for each slot, there can be an abandoned one for each credit.
Result<> Requester::open(u32 slots)
{
	slots_ = slots;
	TRY(page_hungry_calls_.open({&page_hungry_calls_}, 0, 2 * slots));
	return calls_.open({&calls_}, reserved_calls, 2 * slots);
}

void Requester::close()
{
	calls_.close();
	page_hungry_calls_.close();
}

Attempt<> Requester::prepare(u32 other_receives)
{
	ReceiveQueue &receives = connection_.receives();
	const DeviceLimits &device = connection_.device().limits();
	const u32 if_bounced = device.regions_with_gaps ? 0 : extra_regions_if_bounced;

	if (quirks::lacks_local_invalidate(device))
		return Failure{Cause::unsuitable_device, int(Errno::not_supported)};

	const RegionPlan regions = TRY(connection_.reserve_regions(
		max_chunk_pages, extra_regions_per_chunk + if_bounced, chunks_per_call));
	if (regions.regions_needed - if_bounced > max_offered_segments)
		return Failure{Cause::unsuitable_device, int(Errno::too_large)};
	TRY(blame(Cause::no_resources,
		  chunk_pools_.mappings.open({}, chunks_per_call, chunks_per_call * slots_)));
	if (receives.provide(other_receives + 1, SHIM_PATIENT) <= other_receives)
		return Failure{Cause::no_resources, int(Errno::no_memory)};

	chunk_segments_ = min(regions.regions_needed, max_offered_segments);
	other_receives_ = other_receives;
	credit_request_ = Credits(min(slots_, receives.capacity() - other_receives));
	last_grant_.reset();
	has_had_grant_ = false;
	needs_grant_ = statistics_.calls != 0; // sunrpc starts with a NULL Call of its own
	flight_.with([](Flight &flight) { flight.window = {}; });
	transport_.show_window(1);
	return Done{};
}

// sunrpc resends the Calls that are still wanted, once it learns of the disconnect.
void Requester::release_resources()
{
	const auto conclude_oldest = [](Flight &flight) {
		Call *call = flight.calls.front();

		if (call)
			call->machine.apply(CallEvent::conclude);
		return call;
	};

	chunk_pools_.mappings.close();
	flight_.with([](Flight &flight) { flight.null_call.reset(); });
	while (Call *call = flight_.with(conclude_oldest))
		on_fenced(*call);
	calls_.shrink();
	page_hungry_calls_.shrink();
}

Result<> Requester::allocate(RpcRequest request, const RpcNeeds &needs)
{
	const RpcProcedure procedure = {needs.program, needs.version, needs.procedure_index};
	Call *call = TRY(reply_needs_pages(procedure) ? page_hungry_calls_.take(SHIM_PATIENT)
						      : calls_.take());
	const Result<u32> growth = call->attach(request, needs.call_size, needs.reply_size);

	if (!growth) {
		call->go_home();
		return growth.error();
	}
	call->procedure = procedure;
	call->largest_result = largest_result(procedure);
	call->inquirer = {};
	call->movable = needs.movable;
	if (*growth != 0)
		flight_.with([&](Flight &) { statistics_.buffer_growth += *growth; });
	return Done{};
}

void Requester::release(RpcRequest request)
{
	Call &call = Call::of(request);
	const auto let_go = [&](Flight &) {
		call.machine.apply(CallEvent::abandon);
		return call.machine.state();
	};

	call.spill.release();
	for (;;) {
		const CallState state = flight_.with(let_go);

		if (state == CallState::idle)
			return call.go_home();
		if (state == CallState::abandoned)
			return;
		withdraw(call);
	}
}

// Returns once the server cannot reach the Call's memory. Without a Pass the teardown is already
// seeing to that.
void Requester::withdraw(Call &call)
{
	const auto fenced = [&] {
		const CallState state = state_of(call);

		return state == CallState::idle || state == CallState::withdrawn;
	};

	if (const Gate::Pass pass = connection_.use()) {
		if (flight_.with([&](Flight &) { return cancel(call); })) {
			fence(call);
			connection_.poll_soon(); // which tells stalled senders what has come free
		}
	}
	if (settled_.wait_for(fence_timeout, fenced))
		return;
	connection_.fail({Cause::fence_timeout});
	settled_.wait(fenced);
}

// Returns true if the caller is to fence it. After a Reply, invalidating is enough on any device,
// since the Reply follows all transfers.
bool Requester::cancel(Call &call)
{
	if (call.machine.state() == CallState::sent && call.exposure.registration().exposed() &&
	    quirks::transfers_outlive_invalidation(connection_.device().limits())) {
		connection_.fail({Cause::cancelled_call});
		return false;
	}
	return call.machine.apply(CallEvent::cancel);
}

CallState Requester::state_of(const Call &call)
{
	return flight_.with([&](Flight &) { return call.machine.state(); });
}

// sunrpc times the Calls that have a task. Only a new connection frees the credit of another.
bool Requester::check_deadlines()
{
	const Instant time = now();

	return flight_.with([&](Flight &flight) {
		for (const Call &call : flight.calls) {
			if (call.machine.state() == CallState::abandoned &&
			    time.since(call.sent_at) > call.timeout)
				connection_.fail({Cause::reply_timeout});
		}
		if (const auto &ours = flight.null_call;
		    ours && time.since(ours->sent_at) > ours->timeout)
			connection_.fail({Cause::reply_timeout});
		return !flight.calls.empty() || flight.null_call;
	});
}

Role::Usage Requester::usage()
{
	const u32 calls = calls_in_use();
	Role::Usage usage = {
		.rpcs = statistics_.calls,
		.bytes_readable = statistics_.bytes_readable,
		.bytes_placed = statistics_.bytes_placed,
		.stalls = statistics_.stalls,
		.memory = calls_.usage().memory + page_hungry_calls_.usage().memory +
			  chunk_pools_.mappings.usage().memory,
	};

	flight_.with([&](Flight &flight) {
		usage.credits = flight.window.size();
		usage.credits_used = flight.window.in_use();
		usage.rpcs_waiting = max(calls, usage.credits_used) - usage.credits_used;
		if (const Call *oldest = flight.calls.front())
			usage.oldest_call = oldest->sent_at;
		else if (flight.null_call)
			usage.oldest_call = flight.null_call->sent_at;
	});
	return usage;
}

void Requester::trim_pools()
{
	calls_.trim();
	page_hungry_calls_.trim();
	chunk_pools_.mappings.trim();
}

} // namespace rpcrdma::client
