// SPDX-License-Identifier: GPL-2.0-only
// A Call's buffers. One allocation holds a pointer back to the Call, then the bytes of the Call,
// then those of the Reply.
#include "call.hpp"

namespace rpcrdma::client {
namespace {

// The device and the CPU must not share a cache line, on any architecture.
constexpr u32 part_alignment = 256;
constexpr u32 max_part_size = 1 * MiB;
constexpr u32 reserved_calls = 4;

struct Prefix {
	Call *call;
};

} // namespace

Result<> Call::init(const Config &, shim_effort effort)
{
	TRY(chunks.init(effort));
	return allocate(usual_size, effort);
}

Result<> Call::allocate(u32 size, shim_effort effort)
{
	const Prefix prefix = {this};

	TRY(buffer_.allocate_contiguous(size, effort));
	__builtin_memcpy(buffer_.span().data(), &prefix, sizeof(prefix));
	return Done{};
}

Call &Call::of(RpcRequest request)
{
	Prefix prefix;

	__builtin_memcpy(&prefix, request.buffer() - part_alignment, sizeof(prefix));
	return *prefix.call;
}

Result<u32> Call::attach(RpcRequest owner, size_t call_size, size_t reply_size)
{
	if (max(call_size, reply_size) > max_part_size)
		return Errno::too_large;

	const u32 reply_offset = part_alignment + round_up(u32(call_size), part_alignment);
	const u32 size = reply_offset + u32(reply_size);
	const bool grows = size > buffer_.span().size();

	if (grows)
		TRY(allocate(size, SHIM_PATIENT));
	request = owner;
	request.set_buffers(&buffer_.span()[part_alignment], &buffer_.span()[reply_offset]);
	return grows ? size : 0;
}

// Beside one Call for each slot, there can be an abandoned one for each credit.
Result<> CallPool::open(u32 slots)
{
	TRY(with_reply_pages_.open({}, 0, 2 * slots));
	return usual_.open({}, reserved_calls, 2 * slots);
}

Result<> CallPool::allocate(RpcRequest request, const RpcNeeds &needs)
{
	const RpcProcedure procedure = {needs.program, needs.version, needs.procedure_index};
	Pooled<Call> call = TRY(reply_needs_pages(procedure) ? with_reply_pages_.take(SHIM_PATIENT)
							     : usual_.take());
	const u32 grown_to = TRY(call->attach(request, needs.call_size, needs.reply_size));

	call->procedure = procedure;
	call->largest_result = largest_result(procedure);
	call->tie = is_harmless(procedure) || (procedure.version == 4 && request.has_session())
			    ? Tie::never
			    : Tie::once_sent;
	call->soft_connect = {};
	call->movable = needs.movable;
	if (grown_to != 0)
		growth_.with([&](Growth &growth) { growth.bytes += grown_to; });
	call.leak();
	return Done{};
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
