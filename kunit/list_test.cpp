// SPDX-License-Identifier: GPL-2.0-only
// The operations that move many elements of a list at once.
#include "expect.hpp"
#include <rpcrdma/base/list.hpp>

namespace rpcrdma::test {
namespace {

struct Digit : ListNode<> {
	u32 value = 0;
};

// The lists read as 12 and 345.
struct TwoLists {
	TwoLists()
	{
		for (u32 index = 0; index < 5; index++) {
			digits[index].value = index + 1;
			(index < 2 ? ours : other).push_back(digits[index]);
		}
	}

	Digit digits[5];
	List<Digit> ours;
	List<Digit> other;
};

// Empties it from the back, so that the links in that direction count too.
u32 as_number(List<Digit> &list)
{
	const u32 count = list.count();
	u32 number = 0;

	for (u32 taken = 0, weight = 1; taken < count; taken++, weight *= 10) {
		number += weight * list.back()->value;
		list.remove(*list.back());
	}
	EXPECT(list.empty());
	return number;
}

void any_first_part_moves_in_order()
{
	static constexpr u32 ours[] = {12, 123, 1234, 12345};
	static constexpr u32 other[] = {345, 45, 5, 0};

	for (u32 count = 0; count <= 3; count++) {
		TwoLists lists;
		auto end = lists.other.begin();

		NOTE(count);
		for (u32 step = 0; step < count; step++)
			++end;
		lists.ours.take_until(lists.other, end);
		EXPECT_EQ(as_number(lists.ours), ours[count]);
		EXPECT_EQ(as_number(lists.other), other[count]);
	}
}

void empty_list_takes_all_and_gives_nothing()
{
	TwoLists lists;
	List<Digit> empty;

	lists.ours.take_all(empty);
	EXPECT_EQ(as_number(lists.ours), 12);
	lists.ours.take_all(lists.other);
	EXPECT_EQ(as_number(lists.ours), 345);
	EXPECT(lists.other.empty() && empty.empty());
}

void element_that_is_handed_over_may_join_another_list()
{
	TwoLists lists;

	lists.other.hand_over_each([&](Digit &digit) { lists.ours.push_front(digit); });
	EXPECT_EQ(as_number(lists.ours), 54312);
	EXPECT(lists.other.empty());
}

} // namespace

extern "C" constinit const shim_kunit_case rpcrdma_kunit_list[] = {
	CASE(any_first_part_moves_in_order),
	CASE(empty_list_takes_all_and_gives_nothing),
	CASE(element_that_is_handed_over_may_join_another_list),
	{},
};

} // namespace rpcrdma::test
