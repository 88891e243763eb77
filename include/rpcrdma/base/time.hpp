// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <compare>
#include <rpcrdma/base/types.hpp>

namespace rpcrdma {

struct Duration {
	u32 ms = 0;

	constexpr auto operator<=>(const Duration &) const = default;
};

constexpr Duration milliseconds(u32 count)
{
	return {count};
}

constexpr Duration seconds(u32 count)
{
	return {1000 * count};
}

// A reading of the monotonic clock.
struct Instant {
	u64 ms = 0;

	constexpr auto operator<=>(const Instant &) const = default;
	constexpr Instant operator+(Duration later) const { return {ms + later.ms}; }
	constexpr Instant operator-(Duration earlier) const
	{
		return {ms - min<u64>(ms, earlier.ms)};
	}

	// Zero if the other is later; saturates after 49 days.
	constexpr Duration since(Instant earlier) const
	{
		return {u32(min<u64>(ms - min(ms, earlier.ms), ~0U))};
	}
};

} // namespace rpcrdma
