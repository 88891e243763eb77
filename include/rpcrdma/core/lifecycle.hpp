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
	struct Phase {
		ConnectionState state;
		Instant since;
	};

	Lifecycle(Work &setup, Work &teardown) : setup_(setup), teardown_(teardown) {}

	// Leaves the idle state, and queues the setup.
	void begin(ConnectionEvent event);
	// Ignores an event that comes too late.
	void advance(ConnectionEvent event);
	// Any context, any state, any number of times. Queues the teardown, and keeps the first
	// cause unless a later one explains it.
	void fail(Failure failure);
	// The teardown's last step.
	void finish();

	Phase phase();
	ConnectionState state() { return phase().state; }
	Failure kept_failure();

	// All three sleep.
	Attempt<> await_step(ConnectionState from, Duration timeout, Cause if_late);
	// Comes before our own disconnect, of which the peer's is only the echo. Waits a moment for
	// the cause, if all that has been seen is a flush.
	void await_cause();
	void fail_and_wait(Failure failure);

private:
	struct Life {
		static constexpr char lock_name[] = "rpcrdma_lifecycle";

		StateMachine<connection_table> machine;
		Failure failure;
		Instant since = now();
		u32 lives_ended = 0;
		bool hung_up = false;

		bool apply(ConnectionEvent event);
	};

	void fail_locked(Life &life, Failure failure);

	Work &setup_;
	Work &teardown_;
	Locked<Life, Context::interrupt> life_;
	WaitQueue changed_;
};

} // namespace rpcrdma
