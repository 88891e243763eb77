// SPDX-License-Identifier: GPL-2.0-only
// shim/memory.h. Pages come from an arena, in which the free ones and the gaps are poisoned.
#include "memory.hpp"

#include <bit>
#include <cstdlib>
#include <map>
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

using namespace sim;

namespace {

constexpr u8 junk = 0xa5;
constexpr size_t max_pages = size_t(1) << 19;
constexpr size_t stride = page_size + 64;
// A freed page rests until this many others are free.
constexpr size_t resting_pages = 32;

u8 *const arena = static_cast<u8 *>(mmap(nullptr, max_pages *stride, PROT_READ | PROT_WRITE,
					 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
page arena_pages[max_pages];
size_t pages_made;
std::deque<page *> free_pages;

struct Allocation {
	size_t size;
	bool contiguous;
	Side side = current().side;
};

std::map<const u8 *, Allocation> allocations;
u64 allocated_bytes;

page *page_of(const u8 *address)
{
	const size_t index = (size_t(address) - size_t(arena)) / stride;

	return index < pages_made ? &arena_pages[index] : nullptr;
}

auto allocation_of(const void *address)
{
	auto found = allocations.upper_bound(static_cast<const u8 *>(address));

	if (found == allocations.begin())
		return allocations.end();
	--found;
	return address < found->first + found->second.size ? found : allocations.end();
}

void *allocate(Allocation allocation)
{
	u8 *memory = static_cast<u8 *>(malloc(allocation.size));

	allocations[memory] = allocation;
	allocated_bytes += allocation.size;
	if (allocation.side == server_side)
		world.server_bytes += std::bit_ceil(allocation.size);
	return memset(memory, junk, allocation.size);
}

void hold_for_server(page &page)
{
	world.server_bytes += page.servers_references++ == 0 ? page_size : 0;
}

void put_for_module(page *page)
{
	if (page->servers_references != 0)
		world.server_bytes -= --page->servers_references == 0 ? page_size : 0;
	put_page(page);
}

bool gives_up(shim_effort effort)
{
	return effort == SHIM_QUICK && this_host().slow_reclaim;
}

} // namespace

page *sim::new_page()
{
	page *fresh = nullptr;

	if (free_pages.size() > resting_pages) {
		fresh = free_pages.front();
		free_pages.pop_front();
	} else {
		REQUIRE(pages_made < max_pages, "out of pages");
		fresh = &arena_pages[pages_made];
		fresh->bytes = arena + pages_made++ * stride;
		ASAN_POISON_MEMORY_REGION(fresh->bytes, stride);
	}
	ASAN_UNPOISON_MEMORY_REGION(fresh->bytes, page_size);
	memset(fresh->bytes, junk, page_size);
	fresh->references = 1;
	return fresh;
}

page *sim::new_page_for_server()
{
	page *fresh = new_page();

	hold_for_server(*fresh);
	return fresh;
}

void sim::put_page(page *page)
{
	bytes_of(page, 0, 0);
	if (--page->references != 0)
		return;
	REQUIRE(page->mappings == 0, "a page is freed while the device can reach it");
	ASAN_POISON_MEMORY_REGION(page->bytes, page_size);
	free_pages.push_back(page);
}

u8 *sim::bytes_of(page *page, u32 offset, u32 length)
{
	REQUIRE(page && page->references != 0, "use of a free or missing page");
	REQUIRE(u64(offset) + length <= page_size, "bytes %u+%u exceed a page", offset, length);
	return page->bytes + offset;
}

void sim::check_no_memory_left()
{
	REQUIRE(allocations.empty(), "%zu allocations are left", allocations.size());
	REQUIRE(free_pages.size() == pages_made, "%zu pages are left",
		pages_made - free_pages.size());
}

bool sim::is_contiguous(const u8 *address)
{
	const auto found = allocation_of(address);

	return found == allocations.end() || found->second.contiguous;
}

const void *sim::allocation_start(const void *address)
{
	const auto found = allocation_of(address);

	return found == allocations.end() ? nullptr : found->first;
}

bool sim::allocation_fails(Trap trap, const char *shim)
{
	might_sleep(shim);
	return springs(trap) || this_host().out_of_memory;
}

u64 sim::bytes_in_use()
{
	return allocated_bytes + u64(pages_made - free_pages.size()) * page_size;
}

void *shim_alloc(size_t size, shim_effort effort)
{
	return allocation_fails() || gives_up(effort) ? nullptr : allocate({size, false});
}

// gfp_compaction_allowed()
void *shim_alloc_contiguous(size_t size, shim_effort effort)
{
	if (allocation_fails() || gives_up(effort) ||
	    (size > page_size && this_host().fragmented && effort != SHIM_PATIENT))
		return nullptr;
	return allocate({size, true});
}

void shim_free(void *memory)
{
	step();
	if (const auto entry = allocations.extract(static_cast<u8 *>(memory))) {
		allocated_bytes -= entry.mapped().size;
		if (entry.mapped().side == server_side)
			world.server_bytes -= std::bit_ceil(entry.mapped().size);
	}
	free(memory);
}

u8 *shim_block_alloc(u32 size, shim_effort effort)
{
	return static_cast<u8 *>(shim_alloc_contiguous(size, effort));
}

void shim_block_free(u8 *block, u32 size)
{
	REQUIRE(allocations.at(block).size == size, "a block is freed with another size");
	shim_free(block);
}

u64 shim_ram_bytes()
{
	return this_host().ram;
}

u32 shim_nofs_enter()
{
	return std::exchange(current().no_fs, true);
}

void shim_nofs_leave(u32 saved)
{
	current().no_fs = saved != 0;
}

// The model has no reserves: their absence is the harder case.
u32 shim_reserves_enter()
{
	process_context();
	return 0;
}

void shim_reserves_leave(u32)
{
	process_context();
}

page *shim_page_alloc()
{
	if (allocation_fails())
		return nullptr;
	return current().side == server_side ? new_page_for_server() : new_page();
}

void shim_page_put(page *page)
{
	step();
	put_page(page);
}

void shim_pages_put(page *const *pages, u32 count)
{
	step();
	std::for_each_n(pages, count, put_for_module);
}

u8 *shim_page_address(page *page)
{
	return bytes_of(page, 0, 0);
}

void shim_page_read(page *page, u32 offset, u8 *to, u32 length)
{
	step();
	memcpy(to, bytes_of(page, offset, length), length);
}

void shim_page_write(page *page, u32 offset, const u8 *from, u32 length)
{
	step();
	memcpy(bytes_of(page, offset, length), from, length);
}

// sg_init_table() clears the entries.
scatterlist *shim_sg_alloc(u32 entries, shim_effort effort)
{
	auto *table = static_cast<scatterlist *>(shim_alloc(entries * sizeof(scatterlist), effort));

	if (table)
		std::fill_n(table, entries, scatterlist{});
	return table;
}

// No two pages of the arena are adjacent.
u32 shim_sg_set_pages(scatterlist *table, u32 first, page *const *pages, u32 offset, u32 length,
		      u32 block_pages)
{
	u32 count = 0;

	REQUIRE(std::has_single_bit(block_pages), "blocks of %u pages", block_pages);
	for (; length != 0; count++, offset = 0) {
		const u32 size = std::min(length, page_size - offset);

		table[first + count] = {bytes_of(pages[count], offset, size), pages[count], size};
		length -= size;
	}
	return count;
}

u32 shim_sg_count_within(const scatterlist *, u32, u32 count, u32 pages)
{
	return std::min(count, pages);
}

void shim_sg_store(scatterlist *table, u32 entry, u32 number)
{
	REQUIRE(!table[entry].bytes, "a number in entry %u, which names memory", entry);
	table[entry].length = number;
}

u32 shim_sg_load(const scatterlist *table, u32 entry)
{
	return table[entry].length;
}

void shim_sg_set_buffer(scatterlist *table, u32 entry, const u8 *buffer, u32 length)
{
	table[entry] = {
		.bytes = const_cast<u8 *>(buffer), .home = page_of(buffer), .length = length};
}

void shim_sg_get_pages(scatterlist *table, u32 first, u32 count)
{
	step();
	for (u32 entry = first; entry < first + count; entry++) {
		REQUIRE(table[entry].home, "get_page() on slab memory");
		bytes_of(table[entry].home, 0, 0);
		table[entry].home->references++;
		if (current().side == server_side)
			hold_for_server(*table[entry].home);
	}
}

void shim_sg_put_pages(scatterlist *table, u32 first, u32 count)
{
	step();
	for (u32 entry = first; entry < first + count; entry++)
		put_for_module(table[entry].home);
}
