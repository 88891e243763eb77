// SPDX-License-Identifier: GPL-2.0-only
// What the two ends tell each other while they connect (RFC 8797).
#pragma once

#include <optional>
#include <rpcrdma/base/span.hpp>

namespace rpcrdma {

// What every peer can handle (RFC 8166 section 3.3.3), and the unit of the sizes on the wire.
inline constexpr u32 min_inline_size = 1 * KiB;

struct PrivateData {
	static constexpr u32 wire_size = 8;

	u32 send_size = min_inline_size;
	u32 receive_size = min_inline_size;
	bool remote_invalidation = false;

	// Finds the message at any offset, since a provider may put data of its own first.
	static std::optional<PrivateData> decode(ConstBytes bytes);
	// Sizes are rounded down to whole KiB.
	void encode(Bytes bytes) const;
	// What a server announces to a client that has announced this, or nothing.
	PrivateData in_answer_to(const std::optional<PrivateData> &client) const;

	constexpr bool operator==(const PrivateData &) const = default;
};

// What holds for one connection, from our point of view.
struct Agreement {
	u32 send_threshold = min_inline_size;
	u32 receive_threshold = min_inline_size;
	bool remote_invalidation = false;
	bool peer_announced = false; // it sent valid private data
};

Agreement negotiate(const PrivateData &ours, const std::optional<PrivateData> &theirs);

} // namespace rpcrdma
