// SPDX-License-Identifier: GPL-2.0-only
// Mappings on soft-RoCE, whose DMA addresses are the kernel's own.
#include "loopback.hpp"
#include "scattered.hpp"

namespace rpcrdma::test {
namespace {

// Five pieces: the head, 100 bytes of page 1, page 2, 50 bytes of page 3, and the tail.
constexpr Scattered::Shape shape = {37, 2 * page_size - 100, 100 + page_size + 50, 11};
constexpr u32 piece_lengths[] = {37, 100, page_size, 50, 11};
constexpr u32 total = shape.head + shape.page_length + shape.tail;

struct Setting : Loopback {
	Result<> set_up()
	{
		TRY(Loopback::set_up());
		return mapping.init(5);
	}

	bool map(Range range)
	{
		mapping.clear();
		return mapping.add(memory.buffer(), range) &&
		       mapping.map(client.domain, SHIM_TO_DEVICE);
	}

	u64 address(u32 offset) const { return reinterpret_cast<u64>(memory.at(offset)); }

	// Those of pages 0 to 4, as the digits of one number.
	u32 references()
	{
		u32 digits = 0;

		for (u32 index = 0; index <= 4; index++)
			digits = 10 * digits + shim_kunit_page_references(memory.page(index));
		return digits;
	}

	Scattered memory{shape};
	ScopedMapping mapping;
};

void cursor_takes_no_more_than_a_piece_or_its_limit(Setting &setting)
{
	REQUIRE(setting.map({0, total}));
	for (const u32 limit : {~0U, page_size, 37U, 1U}) {
		Mapping::Cursor cursor(setting.mapping);
		u32 position = 0;

		NOTE(limit);
		for (u32 left : piece_lengths) {
			while (left != 0) {
				REQUIRE(!cursor.done() && cursor.position() == position);
				const Sge sge = cursor.take(limit);

				EXPECT_EQ(sge.address, setting.address(position));
				EXPECT_EQ(sge.key, setting.client.domain.local_key());
				REQUIRE(sge.length == min(left, limit));
				position += sge.length;
				left -= sge.length;
			}
		}
		EXPECT(cursor.done());
	}
}

void cursor_seeks_both_ways(Setting &setting)
{
	REQUIRE(setting.map({5, total - 5}));
	Mapping::Cursor cursor(setting.mapping);

	for (const u32 position : {32U, 31U, total - 6, 0U, 132U, 133U, 133U, 2000U}) {
		NOTE(position);
		cursor.seek(position);
		EXPECT_EQ(cursor.position(), position);
		REQUIRE(!cursor.done());
		EXPECT_EQ(cursor.take(1).address, setting.address(5 + position));
	}
	cursor.seek(~0U);
	EXPECT(cursor.done());
	EXPECT_EQ(cursor.position(), total - 5);
}

void expect_gathered(Setting &setting, DmaBuffer &inbox, Range range)
{
	BoundedVector<Sge, Endpoint::max_sges> sges;

	NOTE(range.offset);
	REQUIRE(setting.map(range));
	for (Mapping::Cursor cursor(setting.mapping); !cursor.done();)
		REQUIRE(sges.push(cursor.take(~0U)));
	REQUIRE(setting.server.post_receive(inbox.give_to_device(total)));
	REQUIRE(setting.client.send({sges.begin(), sges.size()}) == SHIM_WC_SUCCESS);
	REQUIRE(setting.server.complete() == SHIM_WC_SUCCESS);
	inbox.take_from_device(total);
	EXPECT_BYTES(inbox.bytes().first(setting.server.last_completion().length),
		     pattern(range.offset, range.length));
}

void device_gathers_the_range(Setting &setting)
{
	static constexpr Range ranges[] = {
		{0, total}, {36, 2}, {136, page_size + 2}, {total - 12, 12}, {1, 1}};
	DmaBuffer inbox;

	REQUIRE(inbox.init(setting.server.buffers, total, SHIM_FROM_DEVICE));
	setting.memory.write_pattern();
	for (const Range &range : ranges)
		expect_gathered(setting, inbox, range);
}

void too_many_pieces_change_nothing(Setting &setting)
{
	const XdrBuffer buffer = setting.memory.buffer();

	REQUIRE(setting.mapping.add(buffer, {0, 137}));
	EXPECT_ERROR(setting.mapping.add(buffer, {37, total - 37}), Errno::too_large);
	REQUIRE(setting.mapping.add(buffer, {0, 1}));
	EXPECT_ERROR(setting.mapping.add_and_hold(buffer, buffer.pages()), Errno::too_large);
	EXPECT_EQ(setting.references(), 11111);

	REQUIRE(setting.mapping.map(setting.client.domain, SHIM_TO_DEVICE));
	Mapping::Cursor cursor(setting.mapping);
	cursor.seek(~0U);
	EXPECT_EQ(cursor.position(), 138);
}

void only_held_pages_gain_a_reference_until_cleared(Setting &setting)
{
	const XdrBuffer buffer = setting.memory.buffer();

	REQUIRE(setting.mapping.add(buffer, {0, 137}));
	EXPECT_EQ(setting.references(), 11111);
	REQUIRE(setting.mapping.add_and_hold(buffer, {137, 10}));
	EXPECT_EQ(setting.references(), 11211);
	REQUIRE(setting.mapping.add_and_hold(buffer, {147, page_size}));
	EXPECT_EQ(setting.references(), 11321);
	REQUIRE(setting.mapping.map(setting.client.domain, SHIM_TO_DEVICE));

	for (u32 round = 0; round < 2; round++) {
		setting.mapping.clear();
		EXPECT_EQ(setting.references(), 11111);
	}

	// Again from another entry, and given up before map().
	REQUIRE(setting.mapping.add_and_hold(buffer, buffer.pages()));
	EXPECT_EQ(setting.references(), 12221);
	setting.mapping.clear();
	EXPECT_EQ(setting.references(), 11111);
}

void held_page_outlives_its_owner(Setting &setting)
{
	Page *const page = setting.memory.page(2);

	setting.memory.write_pattern();
	REQUIRE(setting.mapping.add_and_hold(setting.memory.buffer(), {137, page_size}));
	put_page(std::exchange(setting.memory.page(2), nullptr));
	REQUIRE(shim_kunit_page_references(page) == 1);
	EXPECT_BYTES(page_bytes(page), pattern(137, page_size));
}

} // namespace

extern "C" constinit const shim_kunit_case rpcrdma_kunit_mapping[] = {
	CASE(cursor_takes_no_more_than_a_piece_or_its_limit),
	CASE(cursor_seeks_both_ways),
	CASE(device_gathers_the_range),
	CASE(too_many_pieces_change_nothing),
	CASE(only_held_pages_gain_a_reference_until_cleared),
	CASE(held_page_outlives_its_owner),
	{},
};

} // namespace rpcrdma::test
