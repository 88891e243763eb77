/* SPDX-License-Identifier: GPL-2.0-only */
/* A ring of work requests or completions, in memory that the adapter reaches by DMA. */
#ifndef RPCRDMA_ADAPTER_QUEUE_H
#define RPCRDMA_ADAPTER_QUEUE_H

#include <linux/dma-mapping.h>

#include "../abi.h"

struct emu_queue {
	spinlock_t lock; /* of whoever posts to a work queue, or polls a completion queue */
	void *entries;
	struct emu_ring ring;
	u32 depth; /* not rounded up with the ring, since slack would hide an overrun */
	u32 max_sges;
	u32 posted;
	u32 retired;
};

static inline size_t emu_queue_bytes(const struct emu_queue *queue)
{
	return (size_t)(queue->ring.mask + 1) * queue->ring.stride;
}

static inline int emu_queue_init(struct emu_queue *queue, struct device *dma, u32 depth,
				 u32 entry_size, u32 max_sges)
{
	spin_lock_init(&queue->lock);
	queue->depth = depth;
	queue->max_sges = max_sges;
	queue->ring.mask = roundup_pow_of_two(max(depth, 1U)) - 1;
	queue->ring.stride = entry_size + max_sges * sizeof(struct emu_sge);
	queue->entries = dma_alloc_coherent(dma, emu_queue_bytes(queue), &queue->ring.address,
					    GFP_KERNEL | __GFP_NOWARN);
	return queue->entries ? 0 : -ENOMEM;
}

static inline void emu_queue_free(struct emu_queue *queue, struct device *dma)
{
	if (queue->entries)
		dma_free_coherent(dma, emu_queue_bytes(queue), queue->entries, queue->ring.address);
}

static inline void *emu_queue_entry(const struct emu_queue *queue, u32 index)
{
	return queue->entries + (size_t)(index & queue->ring.mask) * queue->ring.stride;
}

#endif /* RPCRDMA_ADAPTER_QUEUE_H */
