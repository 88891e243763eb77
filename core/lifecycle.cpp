// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/core/lifecycle.hpp>

namespace rpcrdma {

namespace {

// The connection manager and the device report through work queues of their own.
constexpr Duration cause_patience = milliseconds(100);

// What follows from an error can be reported before the error itself is.
bool explains(Cause later, Cause recorded)
{
	if (recorded == Cause::peer_disconnected)
		return later == Cause::completion_failed || later == Cause::queue_failed;
	return recorded == Cause::flushed && later != Cause::closed_locally &&
	       later != Cause::closed_by_nfsd;
}

} // namespace

bool Lifecycle::Life::apply(ConnectionEvent event)
{
	if (!machine.apply(event))
		return false;
	since = now();
	return true;
}

// Queues under the lock, so that a teardown always finds the setup to wait for.
void Lifecycle::begin(ConnectionEvent event)
{
	life_.with([&](Life &life) {
		if (!check(life.apply(event)))
			return;
		life.failure = {};
		life.hung_up = false;
		setup_.queue();
	});
}

void Lifecycle::advance(ConnectionEvent event)
{
	life_.with([&](Life &life) { life.apply(event); });
	changed_.wake();
}

void Lifecycle::fail(Failure failure)
{
	life_.with([&](Life &life) { fail_locked(life, failure); });
}

void Lifecycle::fail_locked(Life &life, Failure failure)
{
	if (life.apply(ConnectionEvent::failed)) {
		life.failure = failure;
		changed_.wake();
		teardown_.queue();
	} else if (explains(failure.cause, life.failure.cause) &&
		   !(life.hung_up && failure.cause == Cause::peer_disconnected)) {
		life.failure = failure;
		changed_.wake();
	}
}

void Lifecycle::finish()
{
	life_.with([](Life &life) {
		check(life.apply(ConnectionEvent::released));
		life.lives_ended++;
	});
	changed_.wake();
}

Lifecycle::Phase Lifecycle::phase()
{
	return life_.with([](Life &life) { return Phase{life.machine.state(), life.since}; });
}

Failure Lifecycle::kept_failure()
{
	return life_.with([](Life &life) { return life.failure; });
}

void Lifecycle::await_cause()
{
	changed_.wait_for(cause_patience,
			  [this] { return kept_failure().cause != Cause::flushed; });
	life_.with([](Life &life) { life.hung_up = true; });
}

Attempt<> Lifecycle::await_step(ConnectionState from, Duration timeout, Cause if_late)
{
	if (!changed_.wait_for(timeout, [&] { return state() != from; }))
		return Failure{if_late, int(Errno::timed_out)};
	if (state() == ConnectionState::closing)
		return kept_failure();
	return Done{};
}

// Counts lives and does not watch for the idle state, which a reconnect may already have left.
void Lifecycle::fail_and_wait(Failure failure)
{
	const u32 lives = life_.with([&](Life &life) {
		fail_locked(life, failure);
		return life.lives_ended + (life.machine.state() == ConnectionState::idle ? 0 : 1);
	});

	changed_.wait(
		[&] { return life_.with([&](Life &life) { return life.lives_ended >= lives; }); });
}

} // namespace rpcrdma
