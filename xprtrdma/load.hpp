// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <rpcrdma/base/types.hpp>

namespace rpcrdma::client {

// What the choice of a path needs to know of a transport's Calls.
struct Load {
	u32 credits_used = 0;
	bool is_tied = false; // to its local address
	bool has_held_back_a_call = false;
};

} // namespace rpcrdma::client
