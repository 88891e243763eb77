// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <rpcrdma/base/types.hpp>

namespace rpcrdma::client {

// The transport's own counters, most of them for the mountstats line. Each has one writer at a
// time, and a reader may see it a little late.
struct Statistics {
	// Under the send lock.
	u64 calls = 0;
	u64 stalls = 0;
	u64 bytes_readable = 0;
	u64 read_segments = 0;
	u64 write_segments = 0;
	u64 reply_segments = 0;
	u64 bytes_writable = 0;
	u64 call_bytes_copied = 0;
	u64 failed_calls = 0;
	u64 long_calls = 0;
	u64 calls_postponed = 0;

	// While completing Replies.
	u64 bytes_placed = 0;
	u64 reply_bytes_copied = 0;
	u64 bad_replies = 0;
};

} // namespace rpcrdma::client
