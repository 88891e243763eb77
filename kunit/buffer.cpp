// SPDX-License-Identifier: GPL-2.0-only
#include "buffer.hpp"

namespace rpcrdma::test {

ConstBytes pattern(u32 offset, u32 length)
{
	static constinit u8 stream[64 * KiB];

	if (stream[0] == 0) {
		u32 state = 1;

		for (u8 &byte : stream) {
			state = state * 1664525 + 1013904223;
			byte = u8(1 + (state >> 16) % (poison - 1));
		}
	}
	if (offset + length > sizeof(stream))
		EXPECT(offset + length <= sizeof(stream));
	return ConstBytes(stream).slice({offset, length});
}

void fill(Bytes bytes, u8 value)
{
	if (!bytes.empty())
		__builtin_memset(bytes.data(), value, bytes.size());
}

bool all_are(ConstBytes bytes, u8 value)
{
	for (const u8 byte : bytes) {
		if (byte != value)
			return false;
	}
	return true;
}

Buffer::Buffer(u32 size) : bytes_(static_cast<u8 *>(shim_kunit_alloc(size)), size)
{
	fill(bytes_, poison);
}

} // namespace rpcrdma::test
