// SPDX-License-Identifier: GPL-2.0-only
// The choices of a seed.
#pragma once

#include <algorithm>
#include <bit>
#include <rpcrdma/shim/types.h>

namespace sim {

inline u64 random_state;

// SplitMix64.
inline u64 mix_bits(u64 bits)
{
	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

inline u64 random_bits()
{
	return mix_bits(random_state += 0x9e3779b97f4a7c15);
}

inline u32 below(u64 limit)
{
	return u32((random_bits() >> 32) * limit >> 32);
}

inline u32 between(u32 low, u32 high)
{
	return low + below(high - low + 1);
}

inline bool one_in(u32 count)
{
	return below(count) == 0;
}

// Below the limit, with each order of magnitude as likely as the next.
inline u64 skewed(u64 limit)
{
	const u32 shift = below(std::min<u64>(std::bit_width(limit), 12));

	return random_bits() % limit >> shift;
}

template <class T>
T one_of(std::initializer_list<T> choices)
{
	return choices.begin()[below(choices.size())];
}

} // namespace sim
