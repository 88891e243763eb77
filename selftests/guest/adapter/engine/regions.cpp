// SPDX-License-Identifier: GPL-2.0-only
#include "regions.hpp"

#include "refusal.hpp"

void Regions::create(uint32_t number, const emu_mr_context &context)
{
	regions_.insert_or_assign(number, Region{context, number << EMU_KEY_SHIFT});
}

Regions::Region *Regions::find(uint32_t pd, uint32_t key)
{
	const auto found = regions_.find(key >> EMU_KEY_SHIFT);

	return found != regions_.end() && found->second.context.pd == pd ? &found->second : nullptr;
}

Regions::Region &Regions::find_valid(uint32_t pd, uint32_t key, Asker asker)
{
	Region *region = find(pd, key);

	if (region && region->valid && region->key == key)
		return *region;
	require(ever_bound_.contains({pd, key}), EMU_PROTECTION_ERROR,
		"the key was never registered in this protection domain");
	require(asker == Asker::peer, EMU_PROTECTION_ERROR, "a local key is no longer valid");
	throw Refusal::dead_key("the peer has withdrawn the region");
}

void Regions::bind(uint32_t pd, const emu_wqe &registration)
{
	const auto &wanted = registration.region;
	Region *region = find(pd, registration.key);
	uint64_t room = 0;

	require(region, EMU_BIND_ERROR, "no such region in this protection domain");
	require(!region->valid, EMU_BIND_ERROR, "the region is still valid");
	require(wanted.entries && wanted.entries <= region->context.capacity, EMU_BIND_ERROR,
		"the region has no pages, or too many");
	require(!(wanted.access & EMU_REMOTE_WRITE) || wanted.access & EMU_LOCAL_WRITE,
		EMU_BIND_ERROR, "remote write access needs local write access");

	region->extents.resize(wanted.entries);
	bus_.read(region->context.table, region->extents.data(), wanted.entries * sizeof(emu_sge));
	region->first_offset = region->context.with_gaps ? 0 : wanted.address % EMU_PAGE_SIZE;
	for (const emu_sge &extent : region->extents)
		room += extent.length;
	require(wanted.length <= room - region->first_offset, EMU_BIND_ERROR,
		"the region is longer than its pages");

	region->key = registration.key;
	region->access = wanted.access;
	region->address = wanted.address;
	region->length = wanted.length;
	region->valid = true;
	ever_bound_.emplace(pd, registration.key);
}

// The owner may invalidate a region that the peer has invalidated already.
void Regions::invalidate(uint32_t pd, uint32_t key, Asker asker)
{
	Region *region = asker == Asker::peer ? &find_valid(pd, key, asker) : find(pd, key);

	require(region && region->key == key, EMU_BIND_ERROR, "the key is not the region's");
	region->valid = false;
}

void Regions::add_range(Pieces &pieces, uint32_t pd, emu_sge range, emu_access access)
{
	const Asker asker =
		access & (EMU_REMOTE_READ | EMU_REMOTE_WRITE) ? Asker::peer : Asker::owner;
	const Dma dma = access & (EMU_LOCAL_WRITE | EMU_REMOTE_WRITE) ? Dma::write : Dma::read;

	if (range.length == 0)
		return;
	if (range.key == EMU_DMA_KEY && asker == Asker::owner)
		return bus_.add_range(pieces, range.address, range.length, dma);

	const Region &region = find_valid(pd, range.key, asker);
	uint64_t offset = range.address - region.address;

	require((region.access & access) == access, EMU_PROTECTION_ERROR,
		"the region lacks the access right");
	require(offset <= region.length && range.length <= region.length - offset,
		EMU_PROTECTION_ERROR, "the range is outside the region");
	offset += region.first_offset;
	for (const emu_sge &extent : region.extents) {
		const uint32_t skipped = std::min<uint64_t>(offset, extent.length);
		const uint32_t step = std::min(range.length, extent.length - skipped);

		bus_.add_range(pieces, extent.address + skipped, step, dma);
		offset -= skipped;
		range.length -= step;
	}
}
