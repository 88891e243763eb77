// SPDX-License-Identifier: GPL-2.0-only
#include <linux/atomic.h>
#include <linux/cpumask.h>
#include <linux/delay.h>
#include <linux/jiffies.h>
#include <linux/ktime.h>
#include <linux/random.h>
#include <linux/refcount.h>
#include <linux/sched.h>
#include <linux/siphash.h>
#include <linux/spinlock.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include <rpcrdma/shim/sync.h>

#include "../internal.h"

static_assert(sizeof(atomic_t) == sizeof(u32));
static_assert(sizeof(refcount_t) == sizeof(u32));
static_assert(offsetof(struct delayed_work, work) == 0);

static struct workqueue_struct *workqueues[SHIM_WORKQUEUES];

void shim_lock_init(spinlock_t *lock, const char *name, struct lock_class_key *key)
{
	spin_lock_init(lock);
	lockdep_set_class_and_name(lock, key, name);
}

/* An RPC calls these dozens of times, and nobody would trace them. */
void notrace shim_lock(spinlock_t *lock)
{
	spin_lock(lock);
}

void notrace shim_unlock(spinlock_t *lock)
{
	spin_unlock(lock);
}

unsigned long shim_lock_irqsave(spinlock_t *lock)
{
	unsigned long flags;

	spin_lock_irqsave(lock, flags);
	return flags;
}

void shim_unlock_irqrestore(spinlock_t *lock, unsigned long flags)
{
	spin_unlock_irqrestore(lock, flags);
}

u32 notrace shim_atomic_read(const u32 *value)
{
	return atomic_read_acquire((const atomic_t *)value);
}

u32 notrace shim_atomic_add(u32 *value, u32 amount)
{
	return atomic_add_return(amount, (atomic_t *)value);
}

void shim_atomic_or(u32 *value, u32 bits)
{
	atomic_fetch_or(bits, (atomic_t *)value);
}

u32 shim_atomic_exchange(u32 *value, u32 next)
{
	return atomic_xchg((atomic_t *)value, next);
}

void shim_refcount_get(u32 *count)
{
	refcount_inc((refcount_t *)count);
}

bool shim_refcount_put(u32 *count)
{
	return refcount_dec_and_test((refcount_t *)count);
}

void shim_waitqueue_init(wait_queue_head_t *queue)
{
	init_waitqueue_head(queue);
}

void shim_waitqueue_wake(wait_queue_head_t *queue)
{
	wake_up_all(queue);
}

bool shim_waitqueue_wait(wait_queue_head_t *queue, bool (*done)(void *), void *context,
			 u32 timeout_ms)
{
	return wait_event_timeout(*queue, done(context), msecs_to_jiffies(timeout_ms)) != 0;
}

void shim_work_init(struct delayed_work *work, work_func_t run, const char *name,
		    struct lock_class_key *key)
{
	INIT_DELAYED_WORK(work, run);
#ifdef CONFIG_LOCKDEP
	lockdep_init_map(&work->work.lockdep_map, name, key, 0);
#endif
}

void shim_work_queue(struct delayed_work *work, enum shim_workqueue queue, u32 delay_ms)
{
	queue_delayed_work(workqueues[queue], work, delay_ms ? msecs_to_jiffies(delay_ms) : 0);
}

void shim_work_flush(struct delayed_work *work)
{
	flush_delayed_work(work);
}

void shim_work_cancel(struct delayed_work *work)
{
	cancel_delayed_work_sync(work);
}

u64 shim_now_ms(void)
{
	return jiffies64_to_msecs(get_jiffies_64());
}

u64 shim_now_ns(void)
{
	return ktime_get_ns();
}

u64 shim_wall_clock_ms(void)
{
	return ktime_to_ms(ktime_get_real());
}

void shim_sleep_ms(u32 ms)
{
	fsleep(ms * USEC_PER_MSEC);
}

u32 shim_online_cpus(void)
{
	return num_online_cpus();
}

u32 shim_random(void)
{
	return get_random_u32();
}

void shim_random_bytes(void *bytes, u32 count)
{
	get_random_bytes(bytes, count);
}

u64 shim_keyed_hash(u32 value, const struct shim_hash_key *key)
{
	static_assert(sizeof(*key) == sizeof(siphash_key_t));
	return siphash_1u32(value, (const siphash_key_t *)key);
}

/* The connection manager's own queues have no rescuer, so ours that waits for them has none. */
int shim_sync_init(void)
{
	workqueues[SHIM_WQ_COMPLETION] =
		alloc_workqueue("rpcrdma-cq", WQ_UNBOUND | WQ_MEM_RECLAIM | WQ_SYSFS, 0);
	workqueues[SHIM_WQ_URGENT] = alloc_workqueue("rpcrdma-server-cq", WQ_UNBOUND | WQ_MEM_RECLAIM |
						     WQ_SYSFS | WQ_HIGHPRI, 0);
	workqueues[SHIM_WQ_TEARDOWN] =
		alloc_workqueue("rpcrdma-teardown", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	workqueues[SHIM_WQ_CONTROL] = alloc_workqueue("rpcrdma", WQ_UNBOUND, WQ_MAX_ACTIVE);
	if (workqueues[SHIM_WQ_COMPLETION] && workqueues[SHIM_WQ_URGENT] &&
	    workqueues[SHIM_WQ_TEARDOWN] && workqueues[SHIM_WQ_CONTROL])
		return 0;
	shim_sync_exit();
	return -ENOMEM;
}

/*
 * Waits for the connections that sunrpc has already let go of. Their work moves from a last step of
 * the setup to the teardown, and from there back to the control queue.
 */
void shim_sync_exit(void)
{
	static const enum shim_workqueue order[] = {
		SHIM_WQ_TEARDOWN, SHIM_WQ_CONTROL, SHIM_WQ_COMPLETION, SHIM_WQ_URGENT
	};

	if (workqueues[SHIM_WQ_CONTROL])
		flush_workqueue(workqueues[SHIM_WQ_CONTROL]);
	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		if (workqueues[order[i]])
			destroy_workqueue(workqueues[order[i]]);
	}
}
