// SPDX-License-Identifier: GPL-2.0-only
// Stream offsets against real pages.
#include "scattered.hpp"

namespace rpcrdma::test {
namespace {

constexpr u32 head = 37;
constexpr u32 paged = page_size + 1502;
constexpr u32 tail = 11;
constexpr u32 total = head + paged + tail;
constexpr u32 page_bases[] = {0, 1, page_size - 1, page_size, page_size + 1, 3 * page_size - 123};

// Calls test(range) for the ranges that start and end at or beside the edges of the parts.
template <class Test>
void for_each_edge_range(u32 page_base, Test test)
{
	const u32 edges[] = {1, head, head + page_size - page_base % page_size, head + paged,
			     total - 1};

	NOTE(page_base);
	for (u32 from = 0; from < 15; from++) {
		for (u32 to = from; to < 15; to++) {
			const u32 start = edges[from / 3] + from % 3 - 1;
			const u32 end = edges[to / 3] + to % 3 - 1;

			NOTE(start);
			NOTE(end);
			if (start <= end)
				test(Range{start, end - start});
		}
	}
}

void expect_read(const XdrBuffer &buffer, Range range)
{
	const Buffer to(range.length);

	EXPECT_EQ(buffer.read(range.offset, to.bytes()), range.length);
	EXPECT_BYTES(to.bytes(), pattern(range.offset, range.length));
}

void parts_follow_each_other()
{
	Scattered memory({head, 5000, paged, tail});
	const XdrBuffer buffer = memory.buffer();

	EXPECT_EQ(buffer.length(), total);
	EXPECT(buffer.head() == Range{0, head});
	EXPECT(buffer.pages() == Range{head, paged});
	EXPECT(buffer.tail() == Range{head + paged, tail});
	EXPECT(buffer.with_head_length(20).tail() == Range{20 + paged, tail});
}

void reads_around_every_edge()
{
	for (const u32 page_base : page_bases) {
		Scattered memory({head, page_base, paged, tail});

		memory.write_pattern();
		for_each_edge_range(page_base,
				    [&](Range range) { expect_read(memory.buffer(), range); });
	}
}

void writes_around_every_edge_touch_nothing_else()
{
	for (const u32 page_base : page_bases) {
		Scattered memory({head, page_base, paged, tail});

		for_each_edge_range(page_base, [&](Range range) {
			EXPECT_EQ(memory.buffer().write(range.offset,
							pattern(range.offset, range.length)),
				  range.length);
			memory.expect_pattern_only_in(range);
		});
	}
}

void reads_of_every_length_from_near_a_page_end()
{
	Scattered memory({0, 2 * page_size - 5, page_size + 200, 0});

	memory.write_pattern();
	for (u32 length = 1; length <= page_size + 104; length++) {
		NOTE(length);
		expect_read(memory.buffer(), {2, length});
	}
}

void copies_stop_at_the_end()
{
	Scattered memory({head, 1, paged, tail});
	const XdrBuffer buffer = memory.buffer();
	const Buffer to(100);

	EXPECT_EQ(buffer.write(total - 20, pattern(total - 20, 100)), 20);
	EXPECT_EQ(buffer.read(total - 20, to.bytes()), 20);
	EXPECT_BYTES(to.bytes().first(20), pattern(total - 20, 20));
	EXPECT(all_are(to.bytes().after(20), poison));
	for (const u32 offset : {total, total + 1, 1U << 31, ~0U - 50}) {
		NOTE(offset);
		EXPECT_EQ(buffer.write(offset, pattern(0, 100)), 0);
		EXPECT_EQ(buffer.read(offset, to.bytes()), 0);
	}
	memory.expect_pattern_only_in({total - 20, 20});
}

void any_part_may_be_empty()
{
	for (u32 parts = 0; parts < 8; parts++) {
		Scattered memory({parts & 1 ? head : 0, page_size + 7, parts & 2 ? paged : 0,
				  parts & 4 ? tail : 0});

		NOTE(parts);
		memory.write_pattern();
		expect_read(memory.buffer(), {0, memory.length()});
	}
}

void bare_pages_start_at_their_first_byte()
{
	Scattered memory({0, 0, paged, 0});
	const XdrBuffer buffer = XdrBuffer::of_pages(&memory.page(0), paged);

	memory.write_pattern();
	EXPECT_EQ(buffer.length(), paged);
	expect_read(buffer, {0, paged});
}

void words_may_straddle_parts_and_pages()
{
	Scattered memory({6, 2 * page_size - 5, 11, 7});

	memory.write_pattern();
	for (u32 offset = 0; offset <= 28; offset++) {
		u32 expected = 0;

		for (const u8 byte : pattern(offset, offset + 4 <= 24 ? 4 : 0))
			expected = expected << 8 | byte;
		NOTE(offset);
		EXPECT_EQ(memory.buffer().word_at(offset), expected);
	}
}

// The bytes lie in pages 2 to 5.
void only_missing_pages_in_use_are_allocated()
{
	Scattered memory({0, 3 * page_size - 1, 2 * page_size + 2, 0});
	Page *const present = memory.page(3);

	for (u32 index = 0; index < Scattered::page_count; index++) {
		if (index != 3)
			put_page(std::exchange(memory.page(index), nullptr));
	}
	REQUIRE(memory.buffer().allocate_missing_pages());
	EXPECT(memory.page(3) == present);
	for (u32 index = 0; index < Scattered::page_count; index++) {
		Page *page = memory.page(index);

		NOTE(index);
		EXPECT_EQ(page ? shim_kunit_page_references(page) : 0,
			  index >= 2 && index <= 5 ? 1 : 0);
	}
}

} // namespace

extern "C" constinit const shim_kunit_case rpcrdma_kunit_xdr_buffer[] = {
	CASE(parts_follow_each_other),
	CASE(reads_around_every_edge),
	CASE(writes_around_every_edge_touch_nothing_else),
	CASE(reads_of_every_length_from_near_a_page_end),
	CASE(copies_stop_at_the_end),
	CASE(any_part_may_be_empty),
	CASE(bare_pages_start_at_their_first_byte),
	CASE(words_may_straddle_parts_and_pages),
	CASE(only_missing_pages_in_use_are_allocated),
	{},
};

} // namespace rpcrdma::test
