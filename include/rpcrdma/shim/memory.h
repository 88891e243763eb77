/* SPDX-License-Identifier: GPL-2.0-only */
/* Allocation, pages and scatterlists. */
#ifndef RPCRDMA_SHIM_MEMORY_H
#define RPCRDMA_SHIM_MEMORY_H

#include <rpcrdma/shim/types.h>

struct scatterlist;

/* No allocation enters a file system or calls the OOM killer: NFS writeback may wait for it. */
enum shim_effort {
	SHIM_QUICK,	/* starts no I/O, and gives up after one round of reclaim */
	SHIM_PATIENT,	/* goes on while that helps, and compacts memory too */
};

#ifdef __cplusplus
extern "C" {
#endif

/* Both sleep. The first needs no adjacent pages, and so does not compact. */
void *shim_alloc(size_t size, enum shim_effort effort);
void *shim_alloc_contiguous(size_t size, enum shim_effort effort);
void shim_free(void *memory);
/* Adjacent pages of their own, as many as the next power of two. The first sleeps. */
u8 *shim_block_alloc(u32 size, enum shim_effort effort);
void shim_block_free(u8 *block, u32 size);
u64 shim_ram_bytes(void);

/* Brackets kernel calls that allocate with GFP_KERNEL. */
u32 shim_nofs_enter(void);
void shim_nofs_leave(u32 saved);

/* Brackets work that swapping waits for, and that may therefore use the emergency reserves. */
u32 shim_reserves_enter(void);
void shim_reserves_leave(u32 saved);

struct page *shim_page_alloc(void); /* sleeps, and is quick */
void shim_page_put(struct page *page);
void shim_pages_put(struct page *const *pages, u32 count);
u8 *shim_page_address(struct page *page); /* not for highmem pages */
void shim_page_read(struct page *page, u32 offset, u8 *to, u32 length);
void shim_page_write(struct page *page, u32 offset, const u8 *from, u32 length);

struct scatterlist *shim_sg_alloc(u32 entries, enum shim_effort effort); /* sleeps */
/*
 * Returns the number of entries that it has filled. Pages that are adjacent in memory share one, if
 * they lie in the same aligned block. The block's number of pages is a power of two.
 */
u32 shim_sg_set_pages(struct scatterlist *table, u32 first, struct page *const *pages, u32 offset,
		      u32 length, u32 block_pages);
void shim_sg_set_buffer(struct scatterlist *table, u32 entry, const u8 *buffer, u32 length);
/* How many of the entries lie within that many pages. It is at least one. */
u32 shim_sg_count_within(const struct scatterlist *table, u32 first, u32 count, u32 pages);
/* An entry that names no memory of its own has room for a number. */
void shim_sg_store(struct scatterlist *table, u32 entry, u32 number);
u32 shim_sg_load(const struct scatterlist *table, u32 entry);
void shim_sg_get_pages(struct scatterlist *table, u32 first, u32 count);
void shim_sg_put_pages(struct scatterlist *table, u32 first, u32 count);

#ifdef __cplusplus
}
#endif

#endif /* RPCRDMA_SHIM_MEMORY_H */
