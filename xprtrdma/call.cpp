// SPDX-License-Identifier: GPL-2.0-only
// A Call's buffers. One allocation holds a pointer back to the Call, then the bytes of the Call,
// then those of the Reply.
#include "call.hpp"

namespace rpcrdma::client {
namespace {

// The device and the CPU must not share a cache line, on any architecture.
constexpr u32 part_alignment = 256;
// Enough for a WRITE or COMMIT of any NFS version and flavour, so writeback never has to grow it.
constexpr u32 usual_size = 8 * KiB;
constexpr u32 max_part_size = 1 * MiB;

struct Prefix {
	Call *call;
};

} // namespace

Result<> Call::init(const Config &, shim_effort effort)
{
	return allocate(usual_size, effort);
}

u32 Call::extra_memory(const Config &)
{
	return usual_size;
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

} // namespace rpcrdma::client
