// SPDX-License-Identifier: GPL-2.0-only
// shim/sync.h: locks, wait queues, work items and the clock.
#include <rpcrdma/shim/sync.h>

#include "cm.hpp"

using namespace sim;

namespace {

// One queueing of a work item. It lives apart from the item, which its function may free.
struct Run {
	u64 item = 0;
	shim_workqueue queue{};
	Timer timer;
	bool cancelled = false;
};

std::vector<u64> running_items;
u64 items_made;

bool is_running(u64 item)
{
	return std::ranges::find(running_items, item) != running_items.end();
}

} // namespace

// These live in the module's memory, so the sanitizer sees any use after it is freed.
struct spinlock {
	const char *name;
	const Context *owner;
};

struct wait_queue_head {
	u64 wakes;
};

struct delayed_work {
	void (*function)(work_struct *);
	const char *name;
	Run *pending;
	u64 serial;
	u32 cancellers;
	u32 dequeues;
};

static_assert(sizeof(spinlock) <= LAYOUT_LOCK_SIZE);
static_assert(sizeof(wait_queue_head) <= LAYOUT_WAITQUEUE_SIZE);
static_assert(sizeof(delayed_work) <= LAYOUT_WORK_SIZE);

namespace {

void acquire(spinlock *lock)
{
	REQUIRE(lock->owner != &current(), "%s is taken twice", lock->name);
	REQUIRE(wait_for(1 * second, [lock] { return !lock->owner; }), "%s never frees %s",
		lock->owner->name, lock->name);
	lock->owner = &current();
	current().atomic++;
}

// process_one_work(): an item stops being pending before it runs, and never runs twice at once.
// node_activate_pending_pwq() starts the items that wait for a slot in any order.
void run_work(delayed_work *work, Run &run)
{
	Host &host = this_host();
	const u32 slots = run.queue == SHIM_WQ_CONTROL ? 1 : 0;
	const auto has_worker = [&] {
		return slots == 0 || (!host.lacks_threads && host.control_slots != 0);
	};

	wait([&] { return run.cancelled || (!is_running(run.item) && has_worker()); });
	if (run.cancelled)
		return;
	work->pending = nullptr;
	work->dequeues++;
	current().work = work;
	world.work_items_run++;
	running_items.push_back(run.item);
	host.control_slots -= slots;
	step();
	work->function(reinterpret_cast<work_struct *>(work));
	host.control_slots += slots;
	std::erase(running_items, run.item);
}

} // namespace

void shim_lock_init(spinlock *lock, const char *name, lock_class_key *)
{
	*lock = {name, nullptr};
}

void shim_lock(spinlock *lock)
{
	process_context();
	acquire(lock);
}

void shim_unlock(spinlock *lock)
{
	REQUIRE(lock->owner == &current(), "%s is not held", lock->name);
	lock->owner = nullptr;
	current().atomic--;
	step();
}

unsigned long shim_lock_irqsave(spinlock *lock)
{
	step();
	acquire(lock);
	return current().interrupts_off++;
}

void shim_unlock_irqrestore(spinlock *lock, unsigned long flags)
{
	current().interrupts_off = u32(flags);
	shim_unlock(lock);
}

u32 shim_atomic_read(const u32 *value)
{
	step();
	return *value;
}

u32 shim_atomic_add(u32 *value, u32 amount)
{
	step();
	return *value += amount;
}

void shim_refcount_get(u32 *count)
{
	REQUIRE(shim_atomic_add(count, 1) != 1, "a reference to an object that has none left");
}

bool shim_refcount_put(u32 *count)
{
	return shim_atomic_add(count, -1U) == 0;
}

void shim_atomic_or(u32 *value, u32 bits)
{
	step();
	*value |= bits;
}

u32 shim_atomic_exchange(u32 *value, u32 next)
{
	step();
	return std::exchange(*value, next);
}

void shim_waitqueue_init(wait_queue_head *queue)
{
	queue->wakes = 0;
}

void shim_waitqueue_wake(wait_queue_head *queue)
{
	step();
	queue->wakes++;
}

// wait_event_timeout()
bool shim_waitqueue_wait(wait_queue_head *queue, bool (*done)(void *), void *context,
			 u32 timeout_ms)
{
	const Time deadline = now() + timeout_ms * ms;

	might_sleep();
	for (;;) {
		const u64 seen = queue->wakes;
		const bool result = without_sleeping(done, context);

		if (result || now() >= deadline)
			return result;
		wait_until(deadline, [&] { return queue->wakes != seen; });
	}
}

void shim_work_init(delayed_work *work, void (*run)(work_struct *), const char *name,
		    lock_class_key *)
{
	*work = {.function = run, .name = name, .serial = ++items_made};
}

void shim_work_queue(delayed_work *work, shim_workqueue queue, u32 delay_ms)
{
	note_queued_work(work, work->name);
	step();
	if (work->pending || work->cancellers != 0)
		return;

	Run *run = work->pending = new Run{work->serial, queue};
	run->timer = spawn_at(now() + delay_ms * ms, work->name, current().side, [work, run] {
		run_work(work, *run);
		delete run;
	});
}

// flush_delayed_work()
void shim_work_flush(delayed_work *work)
{
	might_sleep();
	REQUIRE(current().work != work, "%s flushes itself", work->name);
	if (work->pending) {
		const u32 before = work->dequeues;

		hurry(work->pending->timer);
		wait([&] { return work->dequeues != before; });
	}
	wait([item = work->serial] { return !is_running(item); });
}

// __cancel_work_sync() disables the item while it waits.
void shim_work_cancel(delayed_work *work)
{
	might_sleep();
	REQUIRE(current().work != work, "%s cancels itself", work->name);
	if (work->pending) {
		work->pending->cancelled = true;
		hurry(work->pending->timer);
		work->pending = nullptr;
		work->dequeues++;
	}
	work->cancellers++;
	wait([item = work->serial] { return !is_running(item); });
	work->cancellers--;
}

u64 shim_now_ns()
{
	return now();
}

u64 shim_now_ms()
{
	step();
	return now() / ms;
}

u64 shim_wall_clock_ms()
{
	return now() / ms;
}

void shim_sleep_ms(u32 ms)
{
	might_sleep();
	sleep(ms * sim::ms);
}

u32 shim_online_cpus()
{
	return 4;
}

u32 shim_random()
{
	return u32(random_bits());
}

void shim_random_bytes(void *bytes, u32 count)
{
	std::generate_n(static_cast<u8 *>(bytes), count, random_bits);
}

u64 shim_keyed_hash(u32 value, const shim_hash_key *key)
{
	return mix_bits(key->words[0] + value);
}
