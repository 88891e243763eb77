// SPDX-License-Identifier: GPL-2.0-only
// Objects that are kept for reuse, so that a warm connection allocates nothing.
#pragma once

#include <rpcrdma/base/list.hpp>
#include <rpcrdma/kernel/lock.hpp>

namespace rpcrdma {

struct PoolUsage {
	u32 objects = 0;
	u32 in_use = 0;
	u64 ever_made = 0;
	u64 memory = 0;
};

// It grows with load up to a limit, and trim() lets it shrink again. The reserve always stays,
// and guarantees progress when nothing can be allocated.
//
// T is a ListNode with init(const T::Recipe &), with destroy() if ending it sleeps, and with
// a static extra_memory(recipe) if it owns any. If that must be contiguous, init() takes the effort
// too. Any method may allocate or free, so none may be called under a spinlock.
template <class T>
class Pool {
public:
	using Recipe = typename T::Recipe;

	// Everything from an earlier opening must have come back. After a failure, close() it.
	Result<> open(const Recipe &recipe, u32 reserve, u32 limit)
	{
		recipe_ = recipe;
		stock_.with([&](Stock &stock) {
			stock.reserve = reserve;
			stock.limit = limit;
			stock.object_size = sizeof(T);
			if constexpr (requires { T::extra_memory(recipe); })
				stock.object_size += T::extra_memory(recipe);
		});
		for (u32 made = 0; made < reserve; made++) {
			stock_.with([](Stock &stock) { stock.in_use++; });
			put(*TRY(grow(SHIM_PATIENT)));
		}
		return Done{};
	}

	// What is still in use is freed when it comes back.
	void close()
	{
		stock_.with([](Stock &stock) { stock.reserve = stock.limit = 0; });
		shrink();
	}

	// Fails with no_memory, whatever the device may have said: the shortage can pass.
	Result<T *> take(shim_effort effort = SHIM_QUICK)
	{
		const Result<T *> found = stock_.with([](Stock &stock) -> Result<T *> {
			if (stock.in_use >= stock.limit)
				return Errno::no_memory;
			stock.peak = max(stock.peak, ++stock.in_use);
			return stock.pop_idle();
		});
		if (found && *found)
			return found;
		return found ? grow(effort) : found;
	}

	void put(T &item)
	{
		const bool kept = stock_.with([&](Stock &stock) {
			stock.in_use--;
			if (stock.limit == 0)
				return false;
			stock.idle.push_front(item); // the warmest goes out first
			stock.idle_count++;
			return true;
		});
		if (!kept)
			dispose(&item);
	}

	// Frees what has not been needed since the last time. If nothing was, an object of the
	// reserve gets to shed() what it can do without.
	void trim()
	{
		const u32 peak = stock_.with(
			[](Stock &stock) { return std::exchange(stock.peak, stock.in_use); });

		free_beyond(peak);
		if constexpr (requires(T &item) { item.shed(); }) {
			if (T *item = peak == 0 ? stock_.with(take_idle) : nullptr) {
				item->shed();
				put(*item);
			}
		}
	}

	// Frees all that is idle, except for the reserve.
	void shrink() { free_beyond(0); }

	PoolUsage usage()
	{
		return stock_.with([](Stock &stock) {
			const u32 objects = stock.idle_count + stock.in_use;

			return PoolUsage{objects, stock.in_use, stock.ever_made,
					 u64(objects) * stock.object_size};
		});
	}

private:
	struct Stock {
		static constexpr char lock_name[] = "rpcrdma_pool";

		List<T> idle;
		u32 idle_count = 0;
		u32 in_use = 0;
		u32 peak = 0;
		u32 reserve = 0;
		u32 limit = 0;
		u32 object_size = 0;
		u64 ever_made = 0;

		T *pop_idle()
		{
			T *item = idle.pop_front();

			idle_count -= item ? 1 : 0;
			return item;
		}
	};

	static T *take_idle(Stock &stock)
	{
		T *item = stock.pop_idle();

		stock.in_use += item ? 1 : 0;
		return item;
	}

	// The new object already counts as in use.
	Result<T *> grow(shim_effort effort)
	{
		const Result<T *> made = [&] {
			if constexpr (requires(T &item) { item.init(recipe_, effort); })
				return make_initialised<T>(recipe_, effort);
			else
				return make_initialised<T>(recipe_);
		}();

		stock_.with([&](Stock &stock) {
			if (made)
				stock.ever_made++;
			else
				stock.in_use--;
		});
		return made ? made : Errno::no_memory;
	}

	void free_beyond(u32 wanted)
	{
		const auto take_surplus = [wanted](Stock &stock) {
			const u32 objects = stock.idle_count + stock.in_use;

			return objects > max(wanted, stock.reserve) ? stock.pop_idle() : nullptr;
		};

		while (T *item = stock_.with(take_surplus))
			dispose(item);
	}

	static void dispose(T *item)
	{
		if constexpr (requires { item->destroy(); })
			item->destroy();
		unmake(item);
	}

	Recipe recipe_{};
	Locked<Stock> stock_;
};

} // namespace rpcrdma
