// SPDX-License-Identifier: GPL-2.0-only
// Real memory in the shape of an xdr_buf. It finds its bytes without the code under test.
#pragma once

#include "buffer.hpp"
#include <rpcrdma/kernel/xdr_buffer.hpp>

namespace rpcrdma::test {

class Scattered : Pinned {
public:
	static constexpr u32 page_count = 8;

	struct Shape {
		u32 head = 0;
		u32 page_base = 0;
		u32 page_length = 0;
		u32 tail = 0;
	};

	// All of it starts as poison.
	explicit Scattered(Shape shape);
	~Scattered();

	XdrBuffer buffer();
	u32 length() const { return shape_.head + shape_.page_length + shape_.tail; }
	// A slot may be emptied and filled again; what is there at the end is released.
	Page *&page(u32 index) { return pages_[index]; }
	u8 *at(u32 offset) const;

	void write_pattern();
	void wipe();
	// The range must hold its part of the pattern, and all other memory poison. Wipes the
	// range.
	void expect_pattern_only_in(Range range);

private:
	Shape shape_;
	Buffer head_;
	Buffer tail_;
	Page *pages_[page_count];
	u8 *page_addresses_[page_count];
};

} // namespace rpcrdma::test
