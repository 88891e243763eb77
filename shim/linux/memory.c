// SPDX-License-Identifier: GPL-2.0-only
#include <linux/highmem.h>
#include <linux/mm.h>
#include <linux/rcupdate.h>
#include <linux/scatterlist.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include <rpcrdma/shim/memory.h>

#include "../compat/linux.h"

#define QUICKLY (__GFP_NORETRY | __GFP_NOWARN)
#define QUICK_GFP (GFP_NOIO | QUICKLY)
#define PATIENT_GFP (GFP_NOFS | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

struct freed_memory {
	struct rcu_head rcu;
};

/* With __GFP_RETRY_MAYFAIL, kvmalloc() would empty the page cache before it tried vmalloc(). */
void *shim_alloc(size_t size, enum shim_effort effort)
{
	if (size <= PAGE_SIZE)
		return shim_alloc_contiguous(size, effort);
	return compat_kvmalloc_noio(size, effort == SHIM_PATIENT ? __GFP_NOWARN : QUICKLY);
}

static gfp_t gfp_of(enum shim_effort effort)
{
	return effort == SHIM_PATIENT ? PATIENT_GFP : QUICK_GFP;
}

void *shim_alloc_contiguous(size_t size, enum shim_effort effort)
{
	return kmalloc(size, gfp_of(effort));
}

/* siw takes references to single pages of what it sends. */
u8 *shim_block_alloc(u32 size, enum shim_effort effort)
{
	return (u8 *)__get_free_pages(gfp_of(effort) | __GFP_COMP, get_order(size));
}

void shim_block_free(u8 *block, u32 size)
{
	free_pages((unsigned long)block, get_order(size));
}

/* vfree() may sleep, and nfsd can drop a transport's last reference under a spinlock. */
void shim_free(void *memory)
{
	if (is_vmalloc_addr(memory))
		kvfree_rcu((struct freed_memory *)memory, rcu);
	else
		kfree(memory);
}

u64 shim_ram_bytes(void)
{
	return (u64)totalram_pages() << PAGE_SHIFT;
}

u32 shim_nofs_enter(void)
{
	return memalloc_nofs_save();
}

void shim_nofs_leave(u32 saved)
{
	memalloc_nofs_restore(saved);
}

u32 shim_reserves_enter(void)
{
	return memalloc_noreclaim_save();
}

void shim_reserves_leave(u32 saved)
{
	memalloc_noreclaim_restore(saved);
}

struct page *shim_page_alloc(void)
{
	return alloc_page(QUICK_GFP);
}

void shim_page_put(struct page *page)
{
	put_page(page);
}

void shim_pages_put(struct page *const *pages, u32 count)
{
	for (struct page *const *end = pages + count; pages < end; pages++)
		put_page(*pages);
}

u8 *shim_page_address(struct page *page)
{
	return page_address(page);
}

/*
 * With this bound the compiler copies by a string instruction, as copy_page() does. The fortified
 * memcpy() of newer kernels would hide the bound, and knows no size that it could check.
 */
static void copy_within_page(u8 *to, const u8 *from, u32 length)
{
	__builtin_memcpy(to, from, min_t(u32, length, PAGE_SIZE));
}

void shim_page_read(struct page *page, u32 offset, u8 *to, u32 length)
{
	copy_within_page(to, shim_page_address(page) + offset, length);
}

void shim_page_write(struct page *page, u32 offset, const u8 *from, u32 length)
{
	copy_within_page(shim_page_address(page) + offset, from, length);
	flush_dcache_page(page);
}

struct scatterlist *shim_sg_alloc(u32 entries, enum shim_effort effort)
{
	struct scatterlist *table = shim_alloc(array_size(entries, sizeof(*table)), effort);

	if (table)
		sg_init_table(table, entries);
	return table;
}

u32 shim_sg_set_pages(struct scatterlist *table, u32 first, struct page *const *pages, u32 offset,
		      u32 length, u32 block_pages)
{
	struct page *const *end = pages + DIV_ROUND_UP(offset + length, (u32)PAGE_SIZE);
	struct scatterlist *entry = &table[first];
	struct page *last;

	if (!length)
		return 0;
	last = *pages++;
	sg_set_page(entry, last, PAGE_SIZE - offset, offset);
	for (; pages != end; last = *pages++) {
		if (*pages == last + 1 && page_to_pfn(*pages) & (block_pages - 1))
			entry->length += PAGE_SIZE;
		else
			sg_set_page(++entry, *pages, PAGE_SIZE, 0);
	}
	entry->length -= offset_in_page(-(offset + length));
	return entry + 1 - &table[first];
}

void shim_sg_set_buffer(struct scatterlist *table, u32 entry, const u8 *buffer, u32 length)
{
	sg_set_buf(&table[entry], buffer, length);
}

static u32 pages_of(const struct scatterlist *entry)
{
	return DIV_ROUND_UP(entry->offset + entry->length, (u32)PAGE_SIZE);
}

u32 shim_sg_count_within(const struct scatterlist *table, u32 first, u32 count, u32 pages)
{
	u32 fitting = 0;

	for (; fitting < count && pages_of(&table[first + fitting]) <= pages; fitting++)
		pages -= pages_of(&table[first + fitting]);
	return max(fitting, 1U);
}

void shim_sg_store(struct scatterlist *table, u32 entry, u32 number)
{
	table[entry].offset = number;
}

u32 shim_sg_load(const struct scatterlist *table, u32 entry)
{
	return table[entry].offset;
}

static __always_inline void visit_pages(struct scatterlist *entry, u32 count,
					void (*visit)(struct page *))
{
	for (const struct scatterlist *end = entry + count; entry < end; entry++) {
		struct page *page = sg_page(entry), *last = page + pages_of(entry) - 1;

		do {
			visit(page);
		} while (page++ != last);
	}
}

void shim_sg_get_pages(struct scatterlist *table, u32 first, u32 count)
{
	visit_pages(&table[first], count, get_page);
}

void shim_sg_put_pages(struct scatterlist *table, u32 first, u32 count)
{
	visit_pages(&table[first], count, put_page);
}
