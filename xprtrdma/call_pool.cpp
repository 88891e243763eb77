// SPDX-License-Identifier: GPL-2.0-only
#include "call_pool.hpp"

namespace rpcrdma::client {
namespace {

constexpr u32 reserved_calls = 4;

} // namespace

// Beside one Call for each slot, there can be an abandoned one for each credit.
Result<> CallPool::open(u32 slots)
{
	TRY(with_reply_pages_.open({}, 0, 2 * slots));
	return usual_.open({}, reserved_calls, 2 * slots);
}

Result<Pooled<Call>> CallPool::allocate(RpcRequest request, const RpcNeeds &needs)
{
	const RpcProcedure procedure = {needs.program, needs.version, needs.procedure_index};
	Pooled<Call> call = TRY(reply_needs_pages(procedure) ? with_reply_pages_.take(SHIM_PATIENT)
							     : usual_.take());
	const u32 grown_to = TRY(call->attach(request, needs.call_size, needs.reply_size));

	call->procedure = procedure;
	call->largest_result = largest_result(procedure);
	call->soft_connect = {};
	call->movable = needs.movable;
	if (grown_to != 0)
		growth_.with([&](Growth &growth) { growth.bytes += grown_to; });
	return call;
}

void CallPool::trim()
{
	usual_.trim();
	with_reply_pages_.trim();
}

void CallPool::shrink()
{
	usual_.shrink();
	with_reply_pages_.shrink();
}

PoolUsage CallPool::usage() const
{
	const PoolUsage a = usual_.usage();
	const PoolUsage b = with_reply_pages_.usage();

	return {a.objects + b.objects, a.in_use + b.in_use, a.ever_made + b.ever_made,
		a.memory + b.memory};
}

u64 CallPool::buffer_growth() const
{
	return growth_.with([](const Growth &growth) { return growth.bytes; });
}

} // namespace rpcrdma::client
