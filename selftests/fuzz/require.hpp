// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <rpcrdma/base/span.hpp>

// libFuzzer reports the trap, and saves the input.
inline void require(bool condition)
{
	if (!condition)
		__builtin_trap();
}

inline bool lies_within(rpcrdma::ConstBytes part, rpcrdma::ConstBytes whole)
{
	return part.empty() || (part.begin() >= whole.begin() && part.end() <= whole.end());
}

extern "C" int LLVMFuzzerTestOneInput(const u8 *data, size_t size);
