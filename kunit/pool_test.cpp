// SPDX-License-Identifier: GPL-2.0-only
// The pool's reserve, limit and shrinking, with the kernel's allocator.
#include "background.hpp"
#include <rpcrdma/core/pool.hpp>

namespace rpcrdma::test {
namespace {

constexpr u32 reserve = 2;
constexpr u32 limit = 6;

struct Census {
	Atomic alive;
	u32 capacity = ~0U; // init() fails beyond it
};

class Item : public ListNode<> {
public:
	struct Recipe {
		Census *census;
	};

	Result<> init(const Recipe &recipe)
	{
		if (recipe.census->alive.read() >= recipe.census->capacity)
			return Errno::io;
		census_ = recipe.census;
		census_->alive.add(1);
		return Done{};
	}

	// Sleeps, so the kernel would warn if the pool held its lock.
	void destroy()
	{
		shim_sleep_ms(1);
		census_->alive.subtract(1);
	}

	Atomic users;

private:
	Census *census_ = nullptr;
};

class Stock {
public:
	~Stock()
	{
		put_all();
		pool.close();
		EXPECT_EQ(alive(), 0);
	}

	Result<> set_up() { return pool.open({&census}, reserve, limit); }
	u32 alive() const { return census.alive.read(); }

	// Says how many it got.
	u32 take(u32 count)
	{
		for (u32 got = 0; got < count; got++) {
			const Result<Item *> item = pool.take();

			if (!item)
				return got;
			taken_.push_back(**item);
		}
		return count;
	}

	void put_all()
	{
		while (Item *item = taken_.pop_front())
			pool.put(*item);
	}

	Census census;
	Pool<Item> pool;
	Race race;

private:
	List<Item> taken_;
};

void reserve_serves_when_nothing_can_be_made(Stock &stock)
{
	EXPECT_EQ(stock.alive(), reserve);
	EXPECT_EQ(stock.pool.usage().in_use, 0);
	stock.census.capacity = 0;
	EXPECT_EQ(stock.take(limit), reserve);
}

void grows_up_to_its_limit(Stock &stock)
{
	EXPECT_EQ(stock.take(limit + 1), limit);
	EXPECT_ERROR(stock.pool.take(), Errno::no_memory);
	EXPECT_EQ(stock.pool.usage().in_use, limit);
	EXPECT_EQ(stock.alive(), limit);
}

void warm_pool_makes_nothing(Stock &stock)
{
	for (u32 round = 0; round < 3; round++) {
		EXPECT_EQ(stock.take(5), 5);
		stock.put_all();
		EXPECT_EQ(stock.pool.usage().ever_made, 5);
	}
}

void last_in_is_first_out(Stock &stock)
{
	const Result<Item *> first = stock.pool.take();

	REQUIRE(first);
	stock.pool.put(**first);

	const Result<Item *> second = stock.pool.take();
	REQUIRE(second);
	EXPECT(*second == *first);
	stock.pool.put(**second);
}

void failed_growth_is_not_counted(Stock &stock)
{
	stock.census.capacity = 3;
	EXPECT_EQ(stock.take(3), 3);
	for (u32 attempt = 0; attempt < limit; attempt++)
		EXPECT_ERROR(stock.pool.take(), Errno::no_memory);
	EXPECT_EQ(stock.pool.usage().in_use, 3);
	EXPECT_EQ(stock.pool.usage().ever_made, 3);

	stock.census.capacity = limit;
	EXPECT_EQ(stock.take(limit), limit - 3);
}

void trim_follows_the_load_down_to_the_reserve(Stock &stock)
{
	for (const u32 load : {6U, 4U, 0U}) {
		NOTE(load);
		EXPECT_EQ(stock.take(load), load);
		stock.put_all();
		stock.pool.trim();
		EXPECT_EQ(stock.alive(), max(load, reserve));
	}
}

void shrink_keeps_the_reserve_and_what_is_in_use(Stock &stock)
{
	for (const u32 held : {3U, 1U}) {
		NOTE(held);
		stock.take(limit);
		stock.put_all();
		stock.take(held);
		stock.pool.shrink();
		EXPECT_EQ(stock.alive(), max(held, reserve));
	}
}

void closed_pool_frees_what_comes_back_and_reopens(Stock &stock)
{
	stock.take(1);
	stock.pool.close();
	EXPECT_EQ(stock.alive(), 1);
	EXPECT_EQ(stock.take(1), 0);
	stock.put_all();
	EXPECT_EQ(stock.alive(), 0);

	REQUIRE(stock.pool.open({&stock.census}, 1, 3));
	EXPECT_EQ(stock.alive(), 1);
	EXPECT_EQ(stock.take(limit), 3);
}

void failed_opening_leaves_nothing(Stock &stock)
{
	stock.pool.close();
	stock.census.capacity = 3;
	EXPECT_ERROR(stock.pool.open({&stock.census}, 4, limit), Errno::no_memory);
	stock.pool.close();
	EXPECT_EQ(stock.alive(), 0);
	EXPECT_EQ(stock.pool.usage().in_use, 0);
}

void two_threads_never_share_an_item(Stock &stock)
{
	constexpr u32 rounds = 5000;
	Atomic exclusive_uses;

	stock.race.run([&] {
		for (u32 round = 0; round < rounds; round++) {
			if (const Result<Item *> item = stock.pool.take()) {
				exclusive_uses.add((*item)->users.add(1) == 1);
				stock.pool.trim();
				(*item)->users.subtract(1);
				stock.pool.put(**item);
			}
		}
	});
	EXPECT_EQ(exclusive_uses.read(), 2 * rounds);
	EXPECT_EQ(stock.pool.usage().in_use, 0);
}

} // namespace

extern "C" constinit const shim_kunit_case rpcrdma_kunit_pool[] = {
	CASE(reserve_serves_when_nothing_can_be_made),
	CASE(grows_up_to_its_limit),
	CASE(warm_pool_makes_nothing),
	CASE(last_in_is_first_out),
	CASE(failed_growth_is_not_counted),
	CASE(trim_follows_the_load_down_to_the_reserve),
	CASE(shrink_keeps_the_reserve_and_what_is_in_use),
	CASE(closed_pool_frees_what_comes_back_and_reopens),
	CASE(failed_opening_leaves_nothing),
	CASE(two_threads_never_share_an_item),
	{},
};

} // namespace rpcrdma::test
