// SPDX-License-Identifier: GPL-2.0-only
// The state of a connection, and the one path that every failure takes.
#pragma once

#include <rpcrdma/core/failure.hpp>
#include <rpcrdma/kernel/wait.hpp>
#include <rpcrdma/kernel/work.hpp>
#include <rpcrdma/proto/states.hpp>

namespace rpcrdma {

class Lifecycle {
public:
	Lifecycle(Work &setup, Work &teardown) : setup_(setup), teardown_(teardown) {}

	// Leaves the idle state, and queues the setup.
	void begin(ConnectionEvent event);
	// Ignores an event that comes too late.
	void advance(ConnectionEvent event);
	// Any context, any state, any number of times. Records the first cause, queues the
	// teardown.
	void fail(Failure failure);
	// The teardown's last step.
	void finish();

	ConnectionState state();
	Failure first_failure();

	// Both sleep.
	Attempt<> await_step(ConnectionState from, Duration timeout, Cause if_late);
	void fail_and_wait(Failure failure);

private:
	struct Record {
		static constexpr const char *lock_name = "rpcrdma_lifecycle";

		StateMachine<connection_table> machine;
		Failure failure;
		u32 lives_ended = 0;
	};

	void fail_locked(Record &record, Failure failure);

	Work &setup_;
	Work &teardown_;
	Locked<Record, Context::interrupt> record_;
	WaitQueue changed_;
};

} // namespace rpcrdma
