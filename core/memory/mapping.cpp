// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/memory/mapping.hpp>

namespace rpcrdma {

Mapping::~Mapping()
{
	check(entries_ == 0);
	shim_free(table_);
}

Result<> Mapping::init(u32 entries)
{
	table_ = shim_sg_alloc(entries);
	if (!table_)
		return Errno::no_memory;
	capacity_ = entries;
	return Done{};
}

Result<> Mapping::add(const XdrBuffer &buffer, Range range)
{
	u32 entry = entries_;

	buffer.visit(
		range,
		[&](Bytes bytes) {
			if (entry < capacity_)
				shim_sg_set_buffer(table_, entry, bytes.data(), bytes.size());
			entry++;
		},
		[&](PagePiece piece) {
			if (entry < capacity_)
				shim_sg_set_page(table_, entry, piece.page, piece.offset,
						 piece.length);
			entry++;
		});
	if (entry > capacity_)
		return Errno::too_large;
	entries_ = entry;
	return Done{};
}

Result<> Mapping::add_and_hold(const XdrBuffer &buffer, Range range)
{
	const u32 first = entries_;

	TRY(add(buffer, range));
	shim_sg_get_pages(table_, first, entries_ - first);
	if (held_ == 0)
		first_held_ = first;
	held_ += entries_ - first;
	return Done{};
}

Result<> Mapping::map(const ProtectionDomain &domain, shim_direction direction)
{
	domain_ = &domain;
	direction_ = direction;
	extents_ = shim_dma_map_sg(domain.device().raw(), table_, entries_, direction);
	if (extents_ == 0)
		return Errno::no_buffers;
	return Done{};
}

void Mapping::clear()
{
	if (extents_ != 0)
		shim_dma_unmap_sg(domain_->device().raw(), table_, entries_, direction_);
	if (held_ != 0)
		shim_sg_put_pages(table_, first_held_, held_);
	entries_ = extents_ = held_ = 0;
}

Sge Mapping::Cursor::take(u32 limit)
{
	const shim_dma_extent extent = shim_dma_sg_extent(mapping_->table_, extent_);
	const Sge taken = {extent.address + offset_in_extent_,
			   min(limit, extent.length - offset_in_extent_),
			   mapping_->domain_->local_key()};

	position_ += taken.length;
	offset_in_extent_ += taken.length;
	if (offset_in_extent_ == extent.length) {
		extent_++;
		offset_in_extent_ = 0;
	}
	return taken;
}

void Mapping::Cursor::seek(u32 position)
{
	if (position < position_)
		*this = Cursor(*mapping_);
	while (position_ < position && !done())
		take(position - position_);
}

} // namespace rpcrdma
