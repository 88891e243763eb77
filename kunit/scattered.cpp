// SPDX-License-Identifier: GPL-2.0-only
#include "scattered.hpp"

namespace rpcrdma::test {

Scattered::Scattered(Shape shape) : shape_(shape), head_(shape.head), tail_(shape.tail)
{
	// Backwards, since the allocator tends to hand out neighbours.
	for (u32 index = page_count; index-- > 0;) {
		pages_[index] = shim_kunit_page_alloc();
		page_addresses_[index] = page_bytes(pages_[index]).data();
	}
	wipe();
}

Scattered::~Scattered()
{
	for (Page *page : pages_) {
		if (page)
			put_page(page);
	}
}

XdrBuffer Scattered::buffer()
{
	return XdrBuffer({
		.head = head_.bytes().data(),
		.pages = pages_,
		.tail = tail_.bytes().data(),
		.head_length = shape_.head,
		.page_base = shape_.page_base,
		.page_length = shape_.page_length,
		.tail_length = shape_.tail,
	});
}

u8 *Scattered::at(u32 offset) const
{
	if (offset < shape_.head)
		return &head_.bytes()[offset];
	offset -= shape_.head;
	if (offset >= shape_.page_length)
		return &tail_.bytes()[offset - shape_.page_length];
	offset += shape_.page_base;
	return page_addresses_[offset / page_size] + offset % page_size;
}

void Scattered::write_pattern()
{
	const ConstBytes contents = pattern(0, length());

	for (u32 offset = 0; offset < contents.size(); offset++)
		*at(offset) = contents[offset];
}

void Scattered::wipe()
{
	fill(head_.bytes(), poison);
	fill(tail_.bytes(), poison);
	for (u8 *address : page_addresses_)
		fill({address, page_size}, poison);
}

void Scattered::expect_pattern_only_in(Range range)
{
	const ConstBytes expected = pattern(range.offset, range.length);
	u32 same = 0;

	for (; same < range.length && *at(range.offset + same) == expected[same]; same++)
		*at(range.offset + same) = poison;
	EXPECT_EQ(same, range.length);
	EXPECT(all_are(head_.bytes(), poison) && all_are(tail_.bytes(), poison));
	for (const u8 *address : page_addresses_)
		EXPECT(all_are({address, page_size}, poison));
}

} // namespace rpcrdma::test
