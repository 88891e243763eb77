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

// sunrpc refuses a Reply that ends off a word. Some servers leave out or miscount the pad of their
// last item, which it never reads.
u32 in_whole_words(u32 length, const XdrBuffer &reply)
{
	return min(padded(length), reply.length() / word_size * word_size);
}

} // namespace

Result<> Call::init(const Recipe &recipe, shim_effort effort)
{
	home_ = recipe.home;
	return allocate(usual_size, effort);
}

u32 Call::extra_memory(const Recipe &)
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

// What does not fit is cut off, as on a socket.
Result<u32> Call::place_reply(const XdrBuffer &reply, u64 &bytes_copied) const
{
	const ConstBytes bytes = answer.inline_bytes;

	if (answer.procedure == Procedure::error || answer.wrongly_reduced)
		return Errno::io;
	if (answer.procedure == Procedure::no_message)
		return in_whole_words(answer.placed, reply);
	// FreeBSD sends a small item inline although it has a Write chunk.
	if (answer.placed == 0) {
		const u32 length = reply.write(0, bytes);

		bytes_copied += overlap({0, length}, reply.pages()).length;
		return in_whole_words(length, reply);
	}

	// The item is already at the start of the pages. The head must end exactly there, or
	// sunrpc would shift it. Head and tail are one piece of memory, so the head can also grow.
	const u32 item = min(answer.placed, reply.pages().length); // the rest is the pad, or more
	const u32 position = locate_placed_item(bytes, item, reply.head().length);
	if (position > reply.head().length + reply.tail().length)
		return Errno::io;
	request.set_reply_head(position);

	const XdrBuffer fitted = reply.with_head_length(position);
	const u32 item_end = position + padded(item);
	fitted.write(0, bytes.first(position));
	return item_end + fitted.write(item_end, bytes.after(position));
}

} // namespace rpcrdma::client
