// SPDX-License-Identifier: GPL-2.0-only
// A requester's view of the credits of one connection (RFC 8166 section 3.3.1).
#pragma once

#include <rpcrdma/proto/header.hpp>

namespace rpcrdma {

// A credit is taken when a Call is sent, and comes back only with its Reply.
class CreditWindow {
public:
	// How much of a grant we would use. A responder must not grant 0, and that would hang us.
	static constexpr u32 usable(Credits grant, Credits request)
	{
		return max(min(u32(grant), u32(request)), 1U);
	}

	constexpr u32 size() const { return size_; }
	constexpr u32 in_use() const { return in_use_; }
	constexpr bool is_open() const { return in_use_ < size_; }

	constexpr void take() { in_use_++; }
	constexpr void give_back() { in_use_--; }
	// It may become smaller than what is in use.
	constexpr void resize(u32 size) { size_ = size; }

private:
	u32 size_ = 1; // until a Reply brings a grant
	u32 in_use_ = 0;
};

} // namespace rpcrdma
