// SPDX-License-Identifier: GPL-2.0-only
// What the device showed of a failure.
#pragma once

#include <rpcrdma/base/time.hpp>
#include <rpcrdma/kernel/verbs.hpp>
#include <rpcrdma/proto/header.hpp>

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

struct Evidence {
	static constexpr u32 max_requests = 5;
	using Requests = BoundedVector<PostedRequest, max_requests>;

	Requests requests; // the one that failed, and then those before it
	u32 status = 0;
	u32 vendor_error = 0;
	u32 flushed = 0;
	Instant last_message; // or else when the connection came up

	bool shows_refused_probe() const;
	// The two ends of a Send with Invalidate whose key is not valid.
	bool shows_refused_invalidation() const;
	bool shows_refused_message() const;
};

} // namespace rpcrdma
