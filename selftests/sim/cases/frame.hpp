// SPDX-License-Identifier: GPL-2.0-only
// An RPC-over-RDMA message (RFC 8166 section 4) for the scripted peers. It shares no code with the
// module's codec, so that a mistake in one does not hide the same mistake in the other.
#pragma once

#include <optional>

#include "model/exchange.hpp"

namespace sim {

enum : u32 { rdma_msg = 0, rdma_nomsg = 1, rdma_msgp = 2, rdma_done = 3, rdma_error = 4 };
enum : u32 { err_vers = 1, err_chunk = 2 };

struct Segment {
	u32 key = 0;
	u32 length = 0;
	u64 address = 0;
};

using Chunk = std::vector<Segment>;

u32 length_of(const Chunk &chunk);

struct Frame {
	struct Read {
		u32 position;
		Segment segment;
	};

	// Fails unless the bytes are well formed.
	static Frame decode(const Bytes &bytes);
	Bytes encode() const;
	u32 size() const { return u32(encode().size()); }
	// The same, with one word after the credits replaced by a number that invites trouble.
	Bytes garble() const;

	bool is_error(u32 code) const { return type == rdma_error && word_at(payload, 0) == code; }
	std::vector<u32> keys() const;

	u32 xid = 0;
	u32 version = 1;
	u32 credits = 1;
	u32 type = rdma_msg;
	std::vector<Read> reads;
	std::vector<Chunk> writes;
	std::optional<Chunk> reply;
	Bytes payload; // or the body of an error

	std::optional<u32> invalidates; // by the Send that carries it
};

// RFC 8166 section 3.5.1: all of it is inline.
inline Frame short_call(const Exchange &exchange)
{
	return {.xid = exchange.xid, .payload = exchange.call.bytes};
}

// What is left of a message without some of its items and their padding.
Bytes without(const Message &message, const std::vector<Item> &items);

} // namespace sim
