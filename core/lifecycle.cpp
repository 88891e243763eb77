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
	deadline.reset();
	return true;
}

// Queues under the lock, so that the teardown finds any step that is left to cancel.
void Lifecycle::begin(ConnectionEvent event)
{
	life_.with([&](Life &life) {
		if (!check(life.apply(event)))
			return;
		life.failure = {};
		life.hung_up = false;
		life.lives_begun++;
		setup_.queue();
	});
}

void Lifecycle::advance(ConnectionEvent event)
{
	life_.with([&](Life &life) {
		if (life.apply(event))
			setup_.queue();
	});
	changed_.wake();
}

std::optional<ConnectionState> Lifecycle::enter_step()
{
	return life_.with([](Life &life) {
		life.in_step = life.machine.state() != ConnectionState::closing;
		return life.in_step ? std::optional(life.machine.state()) : std::nullopt;
	});
}

void Lifecycle::leave_step()
{
	life_.with([this](Life &life) {
		life.in_step = false;
		if (life.machine.state() == ConnectionState::closing)
			teardown_.queue();
	});
}

void Lifecycle::set_deadline(ConnectionState state, Duration timeout, Cause if_late)
{
	life_.with([&](Life &life) {
		if (life.machine.state() != state)
			return;
		life.deadline = now() + timeout;
		life.if_late = if_late;
	});
}

std::optional<Duration> Lifecycle::enforce_deadline()
{
	return life_.with([this](Life &life) {
		const Instant time = now();

		if (life.deadline && *life.deadline <= time)
			fail_locked(life, {life.if_late, int(Errno::timed_out)});
		return life.deadline ? std::optional(life.deadline->since(time)) : std::nullopt;
	});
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
		if (!life.in_step)
			teardown_.queue();
	} else if (explains(failure.cause, life.failure.cause) &&
		   !(life.hung_up && failure.cause == Cause::peer_disconnected)) {
		life.failure = failure;
		changed_.wake();
	}
}

void Lifecycle::mark_fenced()
{
	life_.with([](Life &life) { life.lives_fenced++; });
	changed_.wake();
}

void Lifecycle::finish()
{
	life_.with([](Life &life) { check(life.apply(ConnectionEvent::released)); });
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

// Counts lives and does not watch the state, which a reconnect may already have changed.
void Lifecycle::fail_and_wait(Failure failure)
{
	const u32 lives = life_.with([&](Life &life) {
		fail_locked(life, failure);
		return life.lives_begun;
	});

	changed_.wait(
		[&] { return life_.with([&](Life &life) { return life.lives_fenced >= lives; }); });
}

// Without a warning: the handshake's deadline bounds it, or on iWARP TCP's.
template <class Condition>
void Lifecycle::wait_for_peer(Condition condition)
{
	while (!changed_.wait_for(device_patience, [&] { return life_.with(condition); })) {
	}
}

void Lifecycle::fail_once_answered(Failure failure)
{
	wait_for_peer([&](Life &life) {
		if (life.machine.state() == ConnectionState::connecting)
			return false;
		fail_locked(life, failure);
		return true;
	});
}

void Lifecycle::wait_until_idle()
{
	wait_for_peer([](Life &life) { return life.machine.state() == ConnectionState::idle; });
}

} // namespace rpcrdma
