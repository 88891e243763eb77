// SPDX-License-Identifier: GPL-2.0-only
// Scattered memory, lent to a device for one transfer.
#pragma once

#include <rpcrdma/kernel/verbs.hpp>
#include <rpcrdma/kernel/xdr_buffer.hpp>

namespace rpcrdma {

// How the DMA API wants a device's memory cut up.
struct MappingPlan {
	// Adjacent pages are joined within aligned blocks of this many.
	u32 block_pages = 1;
	// The most that is mapped at once, or 0 for no limit.
	u32 piece_pages = 0;

	static MappingPlan of(const DeviceLimits &device);
};

// Each use is to add() ranges, map() them, let the device work, and clear(). The CPU must leave the
// memory alone while it is mapped.
class Mapping : Pinned {
public:
	struct Config {
		const ProtectionDomain *domain;
		MappingPlan plan;
		// The most parts that one use adds: each is in one page, or in a head or tail.
		u32 parts;

		static Config of(const ProtectionDomain &domain, u32 parts)
		{
			return {&domain, MappingPlan::of(domain.device().limits()), parts};
		}

		// Has room for the plan of any device, which move_to() names later.
		static Config for_any_device(u32 parts)
		{
			return {nullptr, {.piece_pages = 1}, parts};
		}

		// The extents and sizes of several pieces are kept in a second half of the table.
		u32 entries() const { return plan.piece_pages == 0 ? parts : 2 * parts; }
		u32 memory() const { return entries() * LAYOUT_SG_ENTRY_SIZE; }
	};

	// Walks the mapped bytes in order.
	class Cursor {
	public:
		Cursor() = default;
		explicit Cursor(const Mapping &mapping)
			: mapping_(&mapping), extent_(mapping.first_extent_)
		{
		}

		bool done() const { return position_ == mapping_->length_; }
		// Describes the next bytes, up to the limit. Returns the entries that it has used.
		u32 take(Span<Sge> room, u32 limit);
		void seek(u32 position);
		u32 position() const { return position_; }

	private:
		friend class MemoryRegion;

		u32 extents_left() const
		{
			return mapping_->first_extent_ + mapping_->extents_ - extent_;
		}

		const Mapping *mapping_ = nullptr;
		u32 extent_ = 0;
		u32 offset_in_extent_ = 0;
		u32 position_ = 0;
	};

	~Mapping();

	Result<> init(const Config &config, shim_effort effort);
	// Between uses. The parts must be the same.
	void move_to(const Config &config) { config_ = config; }

	Result<> add(const XdrBuffer &buffer, Range range);
	// The same, for memory whose owner may free it before clear(). It must not be slab memory,
	// and all that is held must be added in one run.
	Result<> add_and_hold(const XdrBuffer &buffer, Range range);
	u32 length() const { return length_; }

	Result<> map(shim_direction direction);
	void clear();

private:
	ib_device *device() const { return config_.domain->device().raw(); }
	u32 entries_in_piece(u32 first) const;
	void unmap_up_to(u32 end);

	Config config_{};
	scatterlist *table_ = nullptr;
	shim_direction direction_ = SHIM_TO_DEVICE;
	u32 parts_ = 0;
	u32 extra_pages_ = 0; // the most that heads and tails can span beyond one each
	u32 length_ = 0;
	u32 entries_ = 0;
	u32 first_extent_ = 0;
	u32 extents_ = 0; // as the device sees them; not zero exactly while mapped
	u32 first_held_ = 0;
	u32 held_ = 0;

	friend class MemoryRegion;
};

} // namespace rpcrdma
