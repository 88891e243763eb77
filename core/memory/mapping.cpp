// SPDX-License-Identifier: GPL-2.0-only
#include <bit>
#include <rpcrdma/memory/mapping.hpp>

namespace rpcrdma {

// An aligned block cannot straddle a device's segment boundary. Bounce buffers are easiest to find
// page by page, and have no cache of addresses to fit.
MappingPlan MappingPlan::of(const DeviceLimits &device)
{
	u32 block = MiB;

	if (device.max_mapping != 0)
		return {};
	if (device.max_segment != 0)
		block = min(block, device.max_segment);
	if (device.best_mapping != 0)
		block = min(block, device.best_mapping);
	return {std::bit_floor(max(block / page_size, 1U)), device.best_mapping / page_size};
}

Mapping::~Mapping()
{
	check(entries_ == 0);
	shim_free(table_);
}

Result<> Mapping::init(const Config &config, shim_effort effort)
{
	config_ = config;
	table_ = shim_sg_alloc(config.entries(), effort);
	return table_ ? Result<>(Done{}) : Errno::no_memory;
}

// Whether it fits must not depend on which pages happen to be adjacent.
Result<> Mapping::add(const XdrBuffer &buffer, Range range)
{
	u32 parts = parts_;
	u32 entries = entries_;
	u32 length = length_;

	buffer.visit_parts(
		range,
		[&](Bytes bytes) {
			length += bytes.size();
			extra_pages_ += bytes.size() / page_size + 1;
			if (++parts <= config_.parts)
				shim_sg_set_buffer(table_, entries++, bytes.data(), bytes.size());
		},
		[&](PageRun run) {
			length += run.length;
			parts += run.page_count();
			if (parts <= config_.parts)
				entries += shim_sg_set_pages(table_, entries, run.pages, run.offset,
							     run.length, config_.plan.block_pages);
		});
	if (parts > config_.parts)
		return Errno::too_large;
	parts_ = parts;
	entries_ = entries;
	length_ = length;
	return Done{};
}

Result<> Mapping::add_and_hold(const XdrBuffer &buffer, Range range)
{
	const u32 first = entries_;

	if (range.length == 0)
		return Done{};
	TRY(add(buffer, range));
	shim_sg_get_pages(table_, first, entries_ - first);
	if (held_ == 0)
		first_held_ = first;
	held_ += entries_ - first;
	return Done{};
}

u32 Mapping::entries_in_piece(u32 first) const
{
	if (config_.plan.piece_pages == 0 || parts_ + extra_pages_ <= config_.plan.piece_pages)
		return entries_;
	return shim_sg_count_within(table_, first, entries_ - first, config_.plan.piece_pages);
}

// Each piece has its extents in its own first entries, where unmapping needs them. A region needs
// them all in one run. The size of each piece is stored, so that a poll need not count it again.
Result<> Mapping::map(shim_direction direction)
{
	direction_ = direction;
	for (u32 first = 0, count = 0; first < entries_; first += count) {
		count = entries_in_piece(first);

		const u32 extents = shim_dma_map_sg(device(), table_, first, count, direction);
		if (extents == 0) {
			unmap_up_to(first);
			break;
		}
		first_extent_ = count == entries_ ? 0 : config_.parts;
		if (first_extent_ != 0) {
			shim_dma_sg_copy_extents(table_, first, extents, first_extent_ + extents_);
			shim_sg_store(table_, first_extent_ + first, count);
		}
		extents_ += extents;
	}
	return extents_ != 0 ? Result<>(Done{}) : Errno::no_buffers;
}

void Mapping::unmap_up_to(u32 end)
{
	for (u32 first = 0, count = 0; first < end; first += count) {
		count = first_extent_ == 0 ? entries_ : shim_sg_load(table_, first_extent_ + first);
		shim_dma_unmap_sg(device(), table_, first, count, direction_);
	}
	extents_ = 0;
}

void Mapping::clear()
{
	if (extents_ != 0)
		unmap_up_to(entries_);
	if (held_ != 0)
		shim_sg_put_pages(table_, first_held_, held_);
	parts_ = extra_pages_ = length_ = entries_ = held_ = 0;
}

u32 Mapping::Cursor::take(Span<Sge> room, u32 limit)
{
	const Span<Sge> sges = room.first(extents_left());
	Sge *sge = sges.begin();
	u32 left = limit;

	shim_dma_sg_describe(mapping_->table_, extent_, sges.size(),
			     mapping_->config_.domain->local_key(), sges.data());
	sge->address += offset_in_extent_;
	sge->length -= offset_in_extent_;
	for (; sge != sges.end() && sge->length <= left; sge++)
		left -= sge->length;

	const u32 whole = u32(sge - sges.begin());
	const u32 part = sge == sges.end() ? 0 : left;
	extent_ += whole;
	offset_in_extent_ = (whole == 0 ? offset_in_extent_ : 0) + part;
	position_ += limit - left + part;
	if (part == 0)
		return whole;
	sge->length = part;
	return whole + 1;
}

void Mapping::Cursor::seek(u32 position)
{
	if (position >= mapping_->length_) {
		extent_ += extents_left();
		position_ = mapping_->length_;
		return;
	}
	if (position < position_)
		*this = Cursor(*mapping_);
	while (position_ < position) {
		Sge skipped[8];

		take(skipped, position - position_);
	}
}

} // namespace rpcrdma
