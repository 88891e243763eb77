// SPDX-License-Identifier: GPL-2.0-only
#include <linux/highmem.h>
#include <linux/mm.h>
#include <linux/scatterlist.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include <rpcrdma/shim/memory.h>

#define SHIM_GFP (GFP_NOIO | __GFP_NORETRY | __GFP_NOWARN)

void *shim_alloc(size_t size)
{
	return kmalloc(size, SHIM_GFP);
}

void shim_free(void *memory)
{
	kvfree(memory);
}

u32 shim_noio_enter(void)
{
	return memalloc_noio_save();
}

void shim_noio_leave(u32 saved)
{
	memalloc_noio_restore(saved);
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
	return alloc_page(SHIM_GFP);
}

void shim_page_put(struct page *page)
{
	put_page(page);
}

u8 *shim_page_address(struct page *page)
{
	return page_address(page);
}

/* With this bound the compiler copies by a string instruction, as copy_page() does. */
static u32 within_page(u32 length)
{
	return min_t(u32, length, PAGE_SIZE);
}

void shim_page_read(struct page *page, u32 offset, u8 *to, u32 length)
{
	memcpy_from_page((char *)to, page, offset, within_page(length));
}

void shim_page_write(struct page *page, u32 offset, const u8 *from, u32 length)
{
	memcpy_to_page(page, offset, (const char *)from, within_page(length));
}

/* The table for a 4 MiB payload is more than a fragmented host has in one piece. */
struct scatterlist *shim_sg_alloc(u32 entries)
{
	const size_t size = array_size(entries, sizeof(struct scatterlist));
	struct scatterlist *table = get_order(size) > PAGE_ALLOC_COSTLY_ORDER ?
				    kvmalloc(size, SHIM_GFP) : kmalloc(size, SHIM_GFP);

	if (table)
		sg_init_table(table, entries);
	return table;
}

void shim_sg_set_page(struct scatterlist *table, u32 entry, struct page *page, u32 offset,
		      u32 length)
{
	sg_set_page(&table[entry], page, length, offset);
}

void shim_sg_set_buffer(struct scatterlist *table, u32 entry, const u8 *buffer, u32 length)
{
	sg_set_buf(&table[entry], buffer, length);
}

void shim_sg_get_pages(struct scatterlist *table, u32 first, u32 count)
{
	for (u32 entry = first; entry < first + count; entry++)
		get_page(sg_page(&table[entry]));
}

void shim_sg_put_pages(struct scatterlist *table, u32 first, u32 count)
{
	for (u32 entry = first; entry < first + count; entry++)
		put_page(sg_page(&table[entry]));
}
