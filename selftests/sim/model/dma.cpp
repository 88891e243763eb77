// SPDX-License-Identifier: GPL-2.0-only
// DMA mappings. The device works on a copy at an address of its own, as with the bounce buffers
// of kernel/dma/swiotlb.c, so a missing sync moves stale bytes.
#include <map>
#include <sanitizer/asan_interface.h>

#include "verbs.hpp"

using namespace sim;

namespace {

struct Window {
	ib_device *device;
	u8 *memory;
	page *home;
	u32 length;
	shim_direction direction;
	u8 *copy;
	u32 loans = 0;
};

constexpr u32 bounce_slot = 2 * KiB;
constexpr u64 first_address = u64(0xd) << 44;

std::map<u64, Window> windows;
u64 next_address = first_address; // never reused within a seed

u64 open_window(ib_device *device, const scatterlist &entry, shim_direction direction, bool adjoin)
{
	// Where slab memory lies in its page must follow from the seed, and not from malloc().
	const u32 own_offset =
		entry.home ? u32(entry.bytes - entry.home->bytes) : 4 * below(page_size / 4);
	// swiotlb_search_pool_area() gives less than a page any of its slots.
	const u32 slot = entry.length < page_size ? below(page_size / bounce_slot) : 0;
	const u32 offset = device->profile.has(bounces) ? slot * bounce_slot : own_offset;
	const u64 address =
		adjoin ? next_address : (next_address / page_size + 2) * page_size + offset;
	u8 *copy = new u8[entry.length];

	REQUIRE(entry.length != 0, "an empty mapping");
	REQUIRE(is_contiguous(entry.bytes), "a mapping of memory that may be vmalloc's");
	memcpy(copy, entry.bytes, entry.length); // swiotlb_tbl_map_single(), in either direction
	windows.emplace_hint(
		windows.end(), address,
		Window{device, entry.bytes, entry.home, entry.length, direction, copy});
	next_address = address + entry.length;
	if (entry.home)
		entry.home->mappings++;
	device->add_object();
	return address;
}

Window &idle_window(ib_device *device, u64 address, u32 length, shim_direction direction)
{
	const auto found = windows.find(address);

	REQUIRE(found != windows.end() && found->second.device == device &&
			found->second.direction == direction && length <= found->second.length,
		"sync or unmap of what is not mapped that way");
	REQUIRE(found->second.loans == 0,
		"sync or unmap of memory that a work request or a valid key still refers to");
	return found->second;
}

void close_window(ib_device *device, u64 address, u32 length, shim_direction direction, bool sync)
{
	const Window &window = idle_window(device, address, length, direction);

	REQUIRE(length == window.length, "unmap with another length");
#ifdef __SANITIZE_ADDRESS__
	REQUIRE(!__asan_region_is_poisoned(window.memory, length), "memory was freed while mapped");
#endif
	if (sync && direction == SHIM_FROM_DEVICE)
		memcpy(window.memory, window.copy, length);
	if (window.home)
		window.home->mappings--;
	delete[] window.copy;
	windows.erase(address);
	device->objects--;
}

u64 bytes_in(const scatterlist *table, u32 count)
{
	u64 bytes = 0;

	for (u32 index = 0; index < count; index++)
		bytes += table[index].length;
	return bytes;
}

// Visits the first bytes of the extents, up to the limit.
template <class Visit>
void visit_windows(ib_device *device, const Extents &extents, size_t limit, Visit visit)
{
	size_t done = 0;

	for (auto [address, left] : extents) {
		for (left = u32(std::min<size_t>(left, limit - done)); left != 0;) {
			auto found = windows.upper_bound(address);

			REQUIRE(found != windows.begin(),
				"the device is given an unmapped address");
			Window &window = (--found)->second;
			const u64 offset = address - found->first;
			REQUIRE(offset < window.length && window.device == device,
				"the device is given an address that is not mapped for it");

			const u32 size = std::min(left, window.length - u32(offset));
			visit(window, window.copy + offset, done, size);
			address += size, done += size, left -= size;
		}
	}
}

} // namespace

void sim::dma_read(ib_device *device, const Extents &from, Bytes &to)
{
	visit_windows(device, from, to.size(), [&](Window &, u8 *bytes, size_t at, u32 size) {
		memcpy(&to[at], bytes, size);
	});
}

void sim::dma_write(ib_device *device, const Extents &to, const Bytes &from)
{
	visit_windows(device, to, from.size(), [&](Window &, u8 *bytes, size_t at, u32 size) {
		memcpy(bytes, &from[at], size);
	});
}

void sim::dma_lend(ib_device *device, const Extents &extents, shim_direction direction)
{
	visit_windows(device, extents, ~0U, [&](Window &window, u8 *, size_t, u32) {
		REQUIRE(window.direction == direction, "memory is mapped for the other direction");
		window.loans++;
	});
}

void sim::dma_return(ib_device *device, const Extents &extents)
{
	visit_windows(device, extents, ~0U,
		      [](Window &window, u8 *, size_t, u32) { window.loans--; });
}

bool sim::slab_is_mapped(const u8 *start, size_t length)
{
	return std::ranges::any_of(windows, [&](const auto &entry) {
		return size_t(entry.second.memory) - size_t(start) < length;
	});
}

void sim::check_no_mappings_left()
{
	REQUIRE(windows.empty(), "%zu mappings are left", windows.size());
	next_address = first_address;
}

int shim_dma_map(ib_device *device, u8 *buffer, u32 length, shim_direction direction, u64 *address)
{
	step();
	if (springs(Trap::mapping))
		return -ENOMEM;
	*address = open_window(device, {.bytes = buffer, .length = length}, direction, false);
	return 0;
}

void shim_dma_unmap(ib_device *device, u64 address, u32 length, shim_direction direction)
{
	step();
	close_window(device, address, length, direction, false);
}

void shim_dma_sync_for_cpu(ib_device *device, u64 address, u32 length, shim_direction direction)
{
	step();
	const Window &window = idle_window(device, address, length, direction);

	if (direction == SHIM_FROM_DEVICE)
		memcpy(window.memory, window.copy, length);
}

void shim_dma_sync_for_device(ib_device *device, u64 address, u32 length, shim_direction direction)
{
	step();
	const Window &window = idle_window(device, address, length, direction);

	if (direction == SHIM_TO_DEVICE)
		memcpy(window.copy, window.memory, length);
}

// An IOMMU joins entries that meet at a page boundary: __finalise_sg().
u32 shim_dma_map_sg(ib_device *device, scatterlist *table, u32 first, u32 count,
		    shim_direction direction)
{
	const u32 cached_pages = device->profile.limits.best_mapping / page_size;
	u32 extents = 0;

	step();
	table += first;
	REQUIRE(cached_pages == 0 || count <= cached_pages, "a mapping that misses the IOVA cache");
	REQUIRE(count != 0, "an empty scatterlist");
	if (springs(Trap::mapping) || bytes_in(table, count) > this_host().mappable) {
		this_host().has_failed_to_map = true;
		return 0;
	}
	this_host().mappable -= bytes_in(table, count);
	for (u32 index = 0; index < count; index++) {
		scatterlist &entry = table[index];
		const bool adjoin = device->profile.has(merges_pages) && index != 0 &&
				    next_address % page_size == 0 && entry.home &&
				    entry.bytes == entry.home->bytes;

		entry.address = open_window(device, entry, direction, adjoin);
		entry.extent = {};
		entry.mapped_with = 0;
		if (adjoin)
			table[extents - 1].extent.length += entry.length;
		else
			table[extents++].extent = {entry.address, entry.length};
	}
	table->mapped_with = count;
	return extents;
}

void shim_dma_unmap_sg(ib_device *device, scatterlist *table, u32 first, u32 count,
		       shim_direction direction)
{
	step();
	table += first;
	REQUIRE(table->mapped_with == count, "an unmap of other entries than were mapped");
	this_host().mappable += bytes_in(table, count);
	for (u32 index = 0; index < count; index++) {
		close_window(device, table[index].address, table[index].length, direction, true);
		table[index].extent = {};
	}
}

shim_dma_extent sim::extent_of(const scatterlist *table, u32 entry)
{
	REQUIRE(table[entry].extent.length != 0, "entry %u of a scatterlist is not mapped", entry);
	return table[entry].extent;
}

void shim_dma_sg_describe(const scatterlist *table, u32 first, u32 count, u32 key, shim_sge *sges)
{
	for (u32 index = 0; index < count; index++) {
		const auto [address, length] = extent_of(table, first + index);

		sges[index] = {address, length, key};
	}
}

void shim_dma_sg_copy_extents(scatterlist *table, u32 first, u32 count, u32 to)
{
	for (u32 index = 0; index < count; index++)
		table[to + index].extent = extent_of(table, first + index);
}
