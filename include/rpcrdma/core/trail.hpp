// SPDX-License-Identifier: GPL-2.0-only
// The work requests that a connection has posted last. A failed completion carries nothing but its
// id and status, so only this can say what failed.
#pragma once

#include <rpcrdma/kernel/rdma.hpp>
#include <rpcrdma/proto/header.hpp>
#include <rpcrdma/proto/queue_plan.hpp>

namespace rpcrdma {

struct PostedRequest {
	std::optional<shim_opcode> opcode; // none for a Receive
	Xid xid{};
	u32 length = 0;
	u32 key = 0;

	static PostedRequest of(const SendRequest &request, Xid xid);
	bool is_probe() const { return opcode == SHIM_OP_WRITE && length == 0; }
	const char *operation() const;
};

class Trail {
public:
	// bnxt_re keeps a 32-bit id for itself, and reports no completion for it.
	static constexpr u64 first_id = 1ULL << 32;
	static constexpr u32 excerpt_size = 5;
	// Newest first.
	using Excerpt = BoundedVector<PostedRequest, excerpt_size>;

	void note(u64 id, const PostedRequest &request) { ring_[id % size] = request; }

	// The request with this id and those before it, as far as newer ones have left them.
	Excerpt up_to(u64 id, u64 newest) const;

private:
	static constexpr u32 size = preferred_send_depth + excerpt_size;

	PostedRequest ring_[size];
};

} // namespace rpcrdma
