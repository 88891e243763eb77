// SPDX-License-Identifier: GPL-2.0-only
// Objects that are kept for reuse, so that a warm connection allocates nothing.
#pragma once

#include <bit>
#include <rpcrdma/kernel/lock.hpp>

namespace rpcrdma {

struct PoolUsage {
	u32 objects = 0;
	u32 in_use = 0;
	u64 ever_made = 0;
	u64 memory = 0;
};

// Pays for memory, or refuses to.
class Allowance {
public:
	virtual bool spend(u64 bytes) = 0;
	virtual void refund(u64 bytes) = 0;

protected:
	~Allowance() = default;
};

template <class T>
class Pool;

template <class T>
class PoolItem {
public:
	// For an item that was leaked from its Pooled<T>.
	void recycle() { pool_->put(static_cast<T &>(*this)); }

private:
	friend T;
	friend class Pool<T>;

	PoolItem() = default;

	Pool<T> *pool_ = nullptr;
	T *next_idle_ = nullptr;
};

struct Recycle {
	static void dispose(auto *item) { item->recycle(); }
};

template <class T>
using Pooled = Unique<T, Recycle>;

// It grows with load up to a limit, and trim() lets it shrink again. The reserve always stays,
// and guarantees progress when nothing can be allocated.
//
// T is a PoolItem. It has init(const T::Config &, shim_effort), destroy() if ending it sleeps, and
// a static extra_memory(config) if it owns any. Taking and recycling may allocate or free, so
// neither may happen under a spinlock.
template <class T>
class Pool {
public:
	using Config = typename T::Config;

	// A pool whose items need destroy() must have been closed.
	~Pool() { close(); }

	// Everything from an earlier opening must have come back. The allowance pays for the
	// objects beyond the reserve, and must outlive them.
	Result<> open(const Config &config, u32 reserve, u32 limit, Allowance *allowance = nullptr)
	{
		config_ = config;
		allowance_ = allowance;
		cost_of_one_ = u32(std::bit_ceil(sizeof(T))) + extra_memory(config);
		items_.with([&](Items &items) {
			items.reserve = reserve;
			items.limit = limit;
			items.object_size = sizeof(T) + extra_memory(config);
		});
		for (u32 made = 0; made < reserve; made++)
			TRY(add_item(SHIM_PATIENT, false)).reset();
		return Done{};
	}

	// What is still in use is freed when it comes back.
	void close()
	{
		items_.with([](Items &items) { items.reserve = items.limit = 0; });
		shrink();
	}

	// Fails with no_memory, whatever the device may have said: the shortage can pass.
	Result<Pooled<T>> take(shim_effort effort = SHIM_QUICK)
	{
		if (Pooled<T> item = take_if_idle()) [[likely]]
			return item;
		return grow(effort);
	}

	// Allocates nothing, and so may come back empty.
	Pooled<T> take_if_idle()
	{
		return Pooled<T>(items_.with([](Items &items) {
			items.peak = max(items.peak, items.in_use + 1);
			return take_idle(items);
		}));
	}

	// Frees what has not been needed since the last time.
	void trim()
	{
		free_beyond(items_.with(
			[](Items &items) { return std::exchange(items.peak, items.in_use); }));
	}

	// Frees all that is idle, except for the reserve.
	void shrink() { free_beyond(0); }

	// What an object takes from the allocator.
	u32 cost_of_one() const { return cost_of_one_; }

	bool is_exhausted() const
	{
		return items_.with([](const Items &items) { return items.in_use >= items.limit; });
	}

	PoolUsage usage() const
	{
		return items_.with([](const Items &items) {
			return PoolUsage{items.objects, items.in_use, items.ever_made,
					 u64(items.objects) * items.object_size};
		});
	}

private:
	friend class PoolItem<T>;

	struct Items {
		static constexpr char lock_name[] = "rpcrdma_pool";

		T *idle = nullptr; // the warmest first
		u32 objects = 0;
		u32 in_use = 0;
		u32 paid_for = 0;
		u32 peak = 0;
		u32 reserve = 0;
		u32 limit = 0;
		u32 object_size = 0;
		u64 ever_made = 0;
	};

	// An object that no longer counts, and has yet to be freed.
	struct Leaver {
		T *item = nullptr;
		bool is_paid_for = false;
	};

	static T *take_idle(Items &items)
	{
		T *item = items.idle;

		if (item) [[likely]] {
			items.idle = item->next_idle_;
			items.in_use++;
		}
		return item;
	}

	static u32 extra_memory(const Config &config)
	{
		if constexpr (requires { T::extra_memory(config); })
			return T::extra_memory(config);
		return 0;
	}

	void put(T &item)
	{
		const Leaver leaver = items_.with([&](Items &items) {
			if (items.limit == 0) [[unlikely]]
				return write_off(items, &item);
			item.next_idle_ = std::exchange(items.idle, &item);
			items.in_use--;
			return Leaver{};
		});
		if (leaver.item)
			dispose(leaver);
	}

	Result<Owned<T>> make_item(shim_effort effort)
	{
		Owned<T> item = TRY(make_with<T>(effort));

		item->pool_ = this;
		TRY(item->init(config_, effort));
		return item;
	}

	RARE Result<Pooled<T>> grow(shim_effort effort)
	{
		if (allowance_ && !allowance_->spend(cost_of_one_))
			return Errno::no_memory;
		return add_item(effort, allowance_ != nullptr);
	}

	Result<Pooled<T>> add_item(shim_effort effort, bool is_paid_for)
	{
		const bool has_room = items_.with([&](Items &items) {
			items.in_use++;
			items.paid_for += is_paid_for ? 1 : 0;
			return ++items.objects <= items.limit;
		});
		Result<Owned<T>> made = has_room ? make_item(effort) : Errno::no_memory;

		if (!made) {
			dispose(items_.with(
				[](Items &items) { return write_off(items, nullptr); }));
			return Errno::no_memory;
		}
		items_.with([](Items &items) { items.ever_made++; });
		return Pooled<T>((*made).leak());
	}

	void free_beyond(u32 wanted)
	{
		const auto take_surplus = [wanted](Items &items) {
			const bool has_surplus =
				items.idle && items.objects > max(wanted, items.reserve);

			return has_surplus ? write_off(items, take_idle(items)) : Leaver{};
		};

		for (Leaver leaver; (leaver = items_.with(take_surplus)).item;)
			dispose(leaver);
	}

	// For an object that counts as in use.
	static Leaver write_off(Items &items, T *item)
	{
		const bool is_paid_for = items.paid_for != 0;

		items.objects--;
		items.in_use--;
		items.paid_for -= is_paid_for ? 1 : 0;
		return {item, is_paid_for};
	}

	RARE void dispose(Leaver leaver)
	{
		if (T *item = leaver.item) {
			if constexpr (requires { item->destroy(); })
				item->destroy();
			unmake(item);
		}
		if (leaver.is_paid_for)
			allowance_->refund(cost_of_one_);
	}

	Allowance *allowance_ = nullptr;
	u32 cost_of_one_ = 0;
	Config config_{};
	Locked<Items> items_;
};

} // namespace rpcrdma
