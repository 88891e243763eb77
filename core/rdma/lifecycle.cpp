// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/rdma/lifecycle.hpp>

namespace rpcrdma {

namespace {

// The connection manager and the device report through work queues of their own.
constexpr Duration cause_patience = milliseconds(100);

// What follows from an error can be reported before the error itself is.
bool explains(Cause later, Cause recorded)
{
	if (recorded == Cause::peer_disconnected)
		return later == Cause::completion_failed || later == Cause::queue_failed;
	return recorded == Cause::flushed && !is_deliberate(later) &&
	       later != Cause::closed_by_nfsd;
}

} // namespace

bool Lifecycle::Progress::apply(ConnectionEvent event)
{
	if (!machine.apply(event))
		return false;
	since = now();
	deadline.reset();
	return true;
}

void Lifecycle::begin(ConnectionEvent event)
{
	progress_.with([&](Progress &progress) {
		if (!check(progress.apply(event)))
			return;
		progress.failure = {};
		progress.has_disconnected = false;
		progress.attempts_begun++;
	});
}

// Queues under the lock, so that the teardown finds any step that is left to cancel.
void Lifecycle::take_first_step()
{
	progress_.with([this](Progress &progress) {
		const ConnectionState state = progress.machine.state();

		if (state != ConnectionState::closing && state != ConnectionState::idle)
			setup_.queue();
	});
}

void Lifecycle::advance(ConnectionEvent event)
{
	progress_.with([&](Progress &progress) {
		if (progress.apply(event))
			setup_.queue();
	});
	changed_.wake();
}

std::optional<ConnectionState> Lifecycle::enter_step()
{
	return progress_.with([](Progress &progress) {
		progress.in_step = progress.machine.state() != ConnectionState::closing;
		return progress.in_step ? std::optional(progress.machine.state()) : std::nullopt;
	});
}

void Lifecycle::leave_step()
{
	progress_.with([this](Progress &progress) {
		progress.in_step = false;
		if (progress.machine.state() == ConnectionState::closing)
			teardown_.queue();
	});
}

void Lifecycle::set_deadline(ConnectionState state, Duration timeout, Cause if_late)
{
	progress_.with([&](Progress &progress) {
		if (progress.machine.state() != state)
			return;
		progress.deadline = now() + timeout;
		progress.if_late = if_late;
	});
}

std::optional<Duration> Lifecycle::enforce_deadline()
{
	return progress_.with([this](Progress &progress) {
		const Instant time = now();

		if (progress.deadline && *progress.deadline <= time)
			fail_locked(progress, {progress.if_late, int(Errno::timed_out)});
		return progress.deadline ? std::optional(progress.deadline->since(time))
					 : std::nullopt;
	});
}

void Lifecycle::fail(Failure failure)
{
	progress_.with([&](Progress &progress) { fail_locked(progress, failure); });
}

void Lifecycle::fail_locked(Progress &progress, Failure failure)
{
	if (progress.apply(ConnectionEvent::failed)) {
		progress.failure = failure;
		changed_.wake();
		if (!progress.in_step)
			teardown_.queue();
	} else if (explains(failure.cause, progress.failure.cause) &&
		   !(progress.has_disconnected && failure.cause == Cause::peer_disconnected)) {
		progress.failure = failure;
		changed_.wake();
	}
}

void Lifecycle::mark_fenced()
{
	progress_.with([](Progress &progress) { progress.attempts_fenced++; });
	changed_.wake();
}

void Lifecycle::finish()
{
	progress_.with(
		[](Progress &progress) { check(progress.apply(ConnectionEvent::id_destroyed)); });
	changed_.wake();
}

Lifecycle::Phase Lifecycle::phase()
{
	return progress_.with(
		[](Progress &progress) { return Phase{progress.machine.state(), progress.since}; });
}

Failure Lifecycle::kept_failure()
{
	return progress_.with([](Progress &progress) { return progress.failure; });
}

void Lifecycle::await_cause()
{
	changed_.wait_for(cause_patience,
			  [this] { return kept_failure().cause != Cause::flushed; });
	progress_.with([](Progress &progress) { progress.has_disconnected = true; });
}

// Counts attempts and does not watch the state, which a reconnect may already have changed.
void Lifecycle::fail_and_wait(Failure failure)
{
	const u32 attempts = progress_.with([&](Progress &progress) {
		fail_locked(progress, failure);
		return progress.attempts_begun;
	});

	changed_.wait([&] {
		return progress_.with(
			[&](Progress &progress) { return progress.attempts_fenced >= attempts; });
	});
}

// Without a warning: the handshake's deadline bounds it, or on iWARP TCP's.
template <class Condition>
void Lifecycle::wait_for_peer(Condition condition)
{
	while (!changed_.wait_for(device_patience, [&] { return progress_.with(condition); })) {
	}
}

void Lifecycle::fail_once_answered(Failure failure)
{
	wait_for_peer([&](Progress &progress) {
		if (progress.machine.state() == ConnectionState::connecting)
			return false;
		fail_locked(progress, failure);
		return true;
	});
}

void Lifecycle::wait_until_idle()
{
	wait_for_peer([](Progress &progress) {
		return progress.machine.state() == ConnectionState::idle;
	});
}

} // namespace rpcrdma
