// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <rpcrdma/base/time.hpp>
#include <rpcrdma/kernel/lock.hpp>

namespace rpcrdma {

// Runs a method in a kernel worker, never twice at once. The method may free the work item.
class Work {
public:
	template <auto method, class Owner>
	void bind(Owner &owner, shim_workqueue queue, const char *name)
	{
		static constinit LockKey key;
		const auto run = [](work_struct *item) {
			// The kernel's item is our first member.
			void *erased = reinterpret_cast<Work *>(item)->owner_;

			(static_cast<Owner *>(erased)->*method)();
		};

		owner_ = &owner;
		queue_ = queue;
		shim_work_init(item_.get(), run, name, key.get());
	}

	// Any context. Does nothing if the work is already waiting to run.
	void queue(Duration delay = {}) { shim_work_queue(item_.get(), queue_, delay.ms); }

	// Both sleep until it no longer runs.
	void flush() { shim_work_flush(item_.get()); }
	void cancel() { shim_work_cancel(item_.get()); }

private:
	Opaque<delayed_work, LAYOUT_WORK_SIZE> item_;
	void *owner_ = nullptr;
	shim_workqueue queue_ = SHIM_WQ_CONTROL;
};

} // namespace rpcrdma
