// SPDX-License-Identifier: GPL-2.0-only
// Locked, Atomic and Ref, with two threads and under lockdep.
#include "background.hpp"
#include <rpcrdma/kernel/reference.hpp>

namespace rpcrdma::test {
namespace {

constexpr u32 rounds = 20000;

struct Tally {
	static constexpr char lock_name[] = "rpcrdma_kunit_tally";

	u32 count = 0;
};

struct Inner {
	static constexpr char lock_name[] = "rpcrdma_kunit_inner";

	u32 value = 7;
};

template <Context context>
void expect_no_lost_update(Race &race)
{
	Locked<Tally, context> tally;

	race.run([&] {
		for (u32 round = 0; round < rounds; round++) {
			tally.with([](Tally &locked) {
				const u32 before = locked.count;

				now(); // keeps the load and the store apart
				locked.count = before + 1;
			});
		}
	});
	EXPECT_EQ(tally.with([](Tally &locked) { return locked.count; }), 2 * rounds);
}

void lock_excludes_another_thread(Race &race)
{
	expect_no_lost_update<Context::process>(race);
}

void interrupt_lock_excludes_another_thread(Race &race)
{
	expect_no_lost_update<Context::interrupt>(race);
}

void only_an_interrupt_lock_disables_interrupts()
{
	const auto disabled = [](auto &) { return shim_kunit_interrupts_disabled(); };
	Locked<Tally> plain;
	Locked<Inner, Context::interrupt> guarded;

	EXPECT(!plain.with(disabled));
	EXPECT(guarded.with(disabled));
	EXPECT(!shim_kunit_interrupts_disabled());
}

// If the two shared a class, lockdep would also warn of recursion.
void nested_locks_restore_the_interrupt_state()
{
	Locked<Tally, Context::interrupt> outer;
	Locked<Inner, Context::interrupt> inner;
	const bool still_disabled = outer.with([&](Tally &tally) {
		tally.count = inner.with([](Inner &locked) { return locked.value; });
		return shim_kunit_interrupts_disabled();
	});

	EXPECT(still_disabled);
	EXPECT(!shim_kunit_interrupts_disabled());
	EXPECT_EQ(outer.with([](Tally &tally) { return tally.count; }), 7);
}

void atomic_arithmetic_is_unsigned()
{
	Atomic value(0x7fffffff);

	EXPECT_EQ(value.add(1), 0x80000000);
	EXPECT_EQ(value.subtract(0x80000000), 0);
	EXPECT_EQ(value.subtract(1), 0xffffffff);
	EXPECT_EQ(value.exchange(5), 0xffffffff);
	EXPECT_EQ(value.read(), 5);
}

void atomic_loses_no_update(Race &race)
{
	Atomic pot;
	Atomic collected;

	race.run([&] {
		for (u32 round = 0; round < rounds; round++) {
			pot.add(3);
			collected.add(pot.exchange(0));
		}
	});
	EXPECT_EQ(collected.read(), 2 * 3 * rounds);
}

struct Shared {
	void get() { count.get(); }
	void put() { ends.add(count.put() ? 1 : 0); }

	RefCount count;
	Atomic ends;
};

void only_the_last_reference_ends_an_object(Race &race)
{
	Shared object;
	Ref<Shared> first(&object);

	race.run([&] {
		for (u32 round = 0; round < rounds; round++)
			share(object).reset();
	});
	EXPECT_EQ(object.ends.read(), 0);
	first.reset();
	EXPECT_EQ(object.ends.read(), 1);
}

} // namespace

extern "C" constinit const shim_kunit_case rpcrdma_kunit_lock[] = {
	CASE(lock_excludes_another_thread),
	CASE(interrupt_lock_excludes_another_thread),
	CASE(only_an_interrupt_lock_disables_interrupts),
	CASE(nested_locks_restore_the_interrupt_state),
	CASE(atomic_arithmetic_is_unsigned),
	CASE(atomic_loses_no_update),
	CASE(only_the_last_reference_ends_an_object),
	{},
};

} // namespace rpcrdma::test
