// SPDX-License-Identifier: GPL-2.0-only
// The work requests that a Send Queue has posted last. A failed completion carries nothing but its
// id and status, so only this can say what failed.
#pragma once

#include <bit>
#include <rpcrdma/kernel/memory.hpp>
#include <rpcrdma/monitor/evidence.hpp>

namespace rpcrdma {

class SendHistory {
public:
	// bnxt_re keeps a 32-bit id for itself, and reports no completion for it.
	static constexpr u64 first_id = 1ULL << 32;

	// Sleeps.
	Result<> open(u32 depth) { return ring_.allocate(std::bit_ceil(depth), SHIM_PATIENT); }
	void swap(SendHistory &other) { ring_.swap(other.ring_); }

	void note(u64 id, const PostedRequest &request) { entry(id) = request; }

	// The request with this id and those before it, as far as newer ones have left them.
	Evidence::Requests up_to(u64 id, u64 newest) const
	{
		Evidence::Requests requests;

		while (id >= first_id && newest - id < ring_.span().size() &&
		       requests.push(entry(id)))
			id--;
		return requests;
	}

private:
	PostedRequest &entry(u64 id) const
	{
		return ring_.span()[u32(id) & (ring_.span().size() - 1)];
	}

	Array<PostedRequest> ring_;
};

} // namespace rpcrdma
