/* SPDX-License-Identifier: GPL-2.0-only */
/* Locks, atomics, wait queues, work items and the clock. */
#ifndef RPCRDMA_SHIM_SYNC_H
#define RPCRDMA_SHIM_SYNC_H

#include <rpcrdma/shim/types.h>

struct delayed_work;
struct lock_class_key;
struct spinlock;
struct wait_queue_head;
struct work_struct;

enum shim_workqueue {
	SHIM_WQ_COMPLETION,	/* runs under memory reclaim */
	SHIM_WQ_URGENT,		/* likewise, and ahead of ordinary threads */
	SHIM_WQ_TEARDOWN,	/* runs under reclaim, and may wait for those two */
	SHIM_WQ_CONTROL,	/* may wait for the connection manager's work */
	SHIM_WORKQUEUES,
};

struct shim_hash_key {
	u64 words[2];
};

#ifdef __cplusplus
extern "C" {
#endif

void shim_lock_init(struct spinlock *lock, const char *name, struct lock_class_key *key);
void shim_lock(struct spinlock *lock);
void shim_unlock(struct spinlock *lock);
unsigned long shim_lock_irqsave(struct spinlock *lock);
void shim_unlock_irqrestore(struct spinlock *lock, unsigned long flags);

u32 shim_atomic_read(const u32 *value);		/* acquires */
u32 shim_atomic_add(u32 *value, u32 amount);	/* fully ordered; returns the sum */
void shim_atomic_or(u32 *value, u32 bits);
u32 shim_atomic_exchange(u32 *value, u32 next);	/* fully ordered */

/* A refcount_t, which warns instead of wrapping. The put returns true for the last reference. */
void shim_refcount_get(u32 *count);
bool shim_refcount_put(u32 *count);

void shim_waitqueue_init(struct wait_queue_head *queue);
void shim_waitqueue_wake(struct wait_queue_head *queue);
/* Sleeps until done(context), for at most timeout_ms. Returns the last result of done(). */
bool shim_waitqueue_wait(struct wait_queue_head *queue, bool (*done)(void *), void *context,
			 u32 timeout_ms);

/* run() receives the address of the work item. */
void shim_work_init(struct delayed_work *work, void (*run)(struct work_struct *),
		    const char *name, struct lock_class_key *key);
void shim_work_queue(struct delayed_work *work, enum shim_workqueue queue, u32 delay_ms);
void shim_work_flush(struct delayed_work *work);	/* sleeps */
void shim_work_cancel(struct delayed_work *work);	/* sleeps */

u64 shim_now_ms(void);	/* cheap, and only as fine as the tick */
u64 shim_now_ns(void);
u64 shim_wall_clock_ms(void);
void shim_sleep_ms(u32 ms);
u32 shim_online_cpus(void);
u32 shim_random(void);
void shim_random_bytes(void *bytes, u32 count);
u64 shim_keyed_hash(u32 value, const struct shim_hash_key *key); /* SipHash-2-4 */

#ifdef __cplusplus
}
#endif

#endif /* RPCRDMA_SHIM_SYNC_H */
