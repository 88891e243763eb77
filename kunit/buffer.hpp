// SPDX-License-Identifier: GPL-2.0-only
// Memory for a test, and contents that show when a byte has gone astray.
#pragma once

#include "expect.hpp"

namespace rpcrdma::test {

// Marks memory that nothing has written. The pattern contains neither this nor zero.
inline constexpr u8 poison = 0xff;

// Bytes [offset, offset + length) of a fixed stream without a period, at most 64 KiB long.
ConstBytes pattern(u32 offset, u32 length);

void fill(Bytes bytes, u8 value);
bool all_are(ConstBytes bytes, u8 value);

// Poisoned, and of exactly this size, so that KASAN sees an access beyond it.
class Buffer : Pinned {
public:
	explicit Buffer(u32 size);
	~Buffer() { shim_free(bytes_.data()); }

	Bytes bytes() const { return bytes_; }

private:
	Bytes bytes_;
};

} // namespace rpcrdma::test
