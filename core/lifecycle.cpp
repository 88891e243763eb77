// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/core/lifecycle.hpp>

namespace rpcrdma {

namespace {

// What follows from an error can be reported before the error itself is.
bool explains(Cause later, Cause recorded)
{
	if (recorded == Cause::peer_disconnected)
		return later == Cause::completion_failed || later == Cause::queue_failed;
	return recorded == Cause::flushed && later != Cause::closed_locally;
}

} // namespace

// Queues under the lock, so that a teardown always finds the setup to wait for.
void Lifecycle::begin(ConnectionEvent event)
{
	record_.with([&](Record &record) {
		if (!check(record.machine.apply(event)))
			return;
		record.failure = {};
		setup_.queue();
	});
}

void Lifecycle::advance(ConnectionEvent event)
{
	record_.with([&](Record &record) { record.machine.apply(event); });
	changed_.wake();
}

void Lifecycle::fail(Failure failure)
{
	record_.with([&](Record &record) { fail_locked(record, failure); });
}

void Lifecycle::fail_locked(Record &record, Failure failure)
{
	if (record.machine.apply(ConnectionEvent::failed)) {
		record.failure = failure;
		changed_.wake();
		teardown_.queue();
	} else if (explains(failure.cause, record.failure.cause)) {
		record.failure = failure;
	}
}

void Lifecycle::finish()
{
	record_.with([](Record &record) {
		check(record.machine.apply(ConnectionEvent::released));
		record.lives_ended++;
	});
	changed_.wake();
}

ConnectionState Lifecycle::state()
{
	return record_.with([](Record &record) { return record.machine.state(); });
}

Failure Lifecycle::first_failure()
{
	return record_.with([](Record &record) { return record.failure; });
}

Attempt<> Lifecycle::await_step(ConnectionState from, Duration timeout, Cause if_late)
{
	if (!changed_.wait_for(timeout, [&] { return state() != from; }))
		return Failure{if_late, int(Errno::timed_out)};
	if (state() == ConnectionState::closing)
		return first_failure();
	return Done{};
}

// Counts lives and does not watch for the idle state, which a reconnect may already have left.
void Lifecycle::fail_and_wait(Failure failure)
{
	const u32 lives = record_.with([&](Record &record) {
		fail_locked(record, failure);
		return record.lives_ended +
		       (record.machine.state() == ConnectionState::idle ? 0 : 1);
	});

	changed_.wait([&] {
		return record_.with([&](Record &record) { return record.lives_ended >= lives; });
	});
}

} // namespace rpcrdma
