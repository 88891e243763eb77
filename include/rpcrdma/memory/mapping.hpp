// SPDX-License-Identifier: GPL-2.0-only
// Scattered memory, lent to a device for one transfer.
#pragma once

#include <rpcrdma/kernel/verbs.hpp>
#include <rpcrdma/kernel/xdr_buffer.hpp>

namespace rpcrdma {

// Each use is to add() ranges, map() them, let the device work, and clear(). The CPU must leave the
// memory alone while it is mapped.
class Mapping : Pinned {
public:
	// Walks the mapped bytes in order.
	class Cursor {
	public:
		Cursor() = default;
		explicit Cursor(const Mapping &mapping) : mapping_(&mapping) {}

		bool done() const { return extent_ == mapping_->extents_; }
		// The next bytes that are contiguous for the device, at most limit of them.
		Sge take(u32 limit);
		void seek(u32 position);
		u32 position() const { return position_; }

	private:
		friend class MemoryRegion;

		const Mapping *mapping_ = nullptr;
		u32 extent_ = 0;
		u32 offset_in_extent_ = 0;
		u32 position_ = 0;
	};

	~Mapping();

	// An entry holds a piece of one page, or a piece of a head or tail.
	Result<> init(u32 entries);
	static constexpr u32 memory_for(u32 entries) { return entries * LAYOUT_SG_ENTRY_SIZE; }

	Result<> add(const XdrBuffer &buffer, Range range);
	// The same, for memory whose owner may free it before clear(). It must not be slab memory,
	// and all that is held must be added in one run.
	Result<> add_and_hold(const XdrBuffer &buffer, Range range);

	Result<> map(const ProtectionDomain &domain, shim_direction direction);
	void clear();

private:
	scatterlist *table_ = nullptr;
	const ProtectionDomain *domain_ = nullptr;
	shim_direction direction_ = SHIM_TO_DEVICE;
	u32 capacity_ = 0;
	u32 entries_ = 0;
	u32 extents_ = 0; // as the device sees them; not zero exactly while mapped
	u32 first_held_ = 0;
	u32 held_ = 0;

	friend class MemoryRegion;
};

} // namespace rpcrdma
