// SPDX-License-Identifier: GPL-2.0-only
// The choice of a path for each attempt to connect.
#include "course.hpp"

#include <array>

namespace rpcrdma::client {
namespace {

// In the order of Course::Wait.
constexpr const char *wait_names[] = {"none", "same_address", "hold"};

bool blames_path(Failure failure)
{
	switch (failure.cause) {
	case Cause::completion_failed:
		return failure.code == SHIM_WC_RETRIES_EXHAUSTED;
	case Cause::device_removed:
	case Cause::path_silent:
		return true;
	default:
		return false;
	}
}

} // namespace

void Course::join(PathSet &set)
{
	seat_.mount = mount_;
	seat_.path = stage_ == Stage::idle ? nullptr : set.find(is_connected() ? taken_ : dialled_);
	if (seat_.path && is_connected()) {
		seat_.path->local = taken_.local;
		seat_.path->health.on_heard(now());
	}
	set.admit(seat_);
}

void Course::leave(PathSet &set)
{
	set.seats.remove(seat_);
	seat_.home = seat_.path = nullptr;
	tried_ = 0;
}

bool Course::is_tied(const Situation &situation) const
{
	return situation.load.is_tied && is_set(taken_.local);
}

// While there is a connection, these are the paths that it is worth closing it for.
PathMask Course::safe_paths(const PathSet &set, const Situation &situation) const
{
	const bool is_free =
		!is_tied(situation) ||
		(set.hold && (is_connected() || situation.now.since(fenced_at_) >= *set.hold));
	PathMask safe = 0;

	for (const ListedPath &path : set.paths)
		safe |= is_free || same_host(path.local, taken_.local) ? path.bit() : 0;
	return safe;
}

ListedPath *Course::best_of(PathSet &set, PathMask candidates, Instant now)
{
	const auto drawbacks = [&](const ListedPath &path) {
		return std::array{u32(path.health.is_down()), u32((tried_ & path.bit()) != 0),
				  u32(!path.health.is_trusted(now)), u32(&path != seat_.home),
				  set.siblings_on(path, seat_)};
	};
	ListedPath *best = nullptr;

	for (ListedPath &path : set.paths) {
		if ((candidates & path.bit()) != 0 && (!best || drawbacks(path) < drawbacks(*best)))
			best = &path;
	}
	return best;
}

// The old connection is fenced, so no more Calls become tied. A tie outlasts the table.
Path Course::dial(PathSet &set, const Destination &destination, const Situation &situation)
{
	const Address &server = destination.server;

	if (!same_host(std::exchange(server_, server), server))
		taken_ = {};

	ListedPath *best = best_of(set, safe_paths(set, situation), situation.now);
	follows_table_ = !set.paths.empty() || (follows_table_ && is_tied(situation));
	if (best)
		dialled_ = best->path;
	else if (follows_table_)
		dialled_ = taken_;
	else
		dialled_ = {.remote = server};
	// Routing could choose another by now.
	if (best && is_tied(situation) && same_host(best->local, taken_.local))
		dialled_.local = taken_.local;

	seat_.path = best;
	has_dialled_down_path_ = best && best->health.is_down();
	is_patient_ = destination.is_patient();
	stage_ = Stage::dialling;
	stage_start_ = situation.now;
	return dialled_;
}

std::optional<Course::Move> Course::on_established(PathSet &set, const Address &local, Instant now)
{
	const Path from = std::exchange(taken_, {with_port(local, 0), dialled_.remote});
	const Failure reason = std::exchange(reason_to_leave_, {});

	stage_ = Stage::connected;
	seat_.is_connected = true;
	tried_ = 0;
	waits_for_ = Wait::none;
	trouble_start_.reset();
	drain_.on_new_connection();
	if (from != taken_)
		failures_in_a_row_ = 0;
	if (!seat_.path)
		seat_.path = set.find(taken_);
	if (seat_.path)
		seat_.path->on_handshake(now, local);
	if (!is_set(from.remote) || from == taken_ ||
	    !(follows_table_ || reason.cause == Cause::path_removed))
		return std::nullopt;

	moves_++;
	moved_for_ = reason.cause == Cause::closed_locally ? Failure{Cause::rebalanced} : reason;
	return Move{moved_for_, from};
}

bool Course::on_closed(PathSet &set, Failure failure, const Situation &situation)
{
	const bool was_connected = is_connected();
	const Instant start = std::exchange(stage_start_, situation.now);
	// A move is told by its first cause that is about the path.
	const bool has_reason =
		blames_path(reason_to_leave_) || (is_deliberate(reason_to_leave_.cause) &&
						  reason_to_leave_.cause != Cause::closed_locally);

	stage_ = Stage::idle;
	seat_.is_connected = false;
	trouble_start_ = trouble_start_.value_or(situation.now);
	drain_.stop();
	if (!has_reason)
		reason_to_leave_ = failure;
	if (was_connected) {
		fenced_at_ = situation.now;
		failures_in_a_row_ =
			blames_path(failure) && is_tied(situation) ? failures_in_a_row_ + 1 : 0;
	}
	if (was_connected && seat_.path && blames_path(failure))
		seat_.path->health.on_failure(situation.now, failure);
	if (was_connected || failure.cause == Cause::closed_locally)
		return false;

	// Or a path that only takes knocks would have it drain again and again.
	drain_.rest(situation.now);
	if (seat_.path) {
		seat_.path->on_failed_attempt(start, situation.now, failure);
		tried_ |= seat_.path->bit();
	}

	const ListedPath *next = best_of(set, safe_paths(set, situation) & ~tried_, situation.now);
	if (next && !next->health.is_down())
		return true;
	tried_ = 0;
	return false;
}

// A path that lets handshakes pass and loses data would start the hold again with each connection.
Prospect Course::prospect(const PathSet &set, const Situation &situation) const
{
	const PathMask safe = safe_paths(set, situation);

	if (set.hold && failures_in_a_row_ > 1 && (set.all() & ~safe & ~set.down()) != 0)
		return Prospect::sits_out;
	return (safe & set.answered_between(stage_start_, situation.now)) != 0 ? Prospect::good
									       : Prospect::unknown;
}

void Course::print(Line &line) const
{
	line.field("path", seat_.path ? seat_.path->index + 1 : 0);
	line.field("home", seat_.home ? seat_.home->index + 1 : 0);
	line.field("moves", moves_).field("moved_for", explain(moved_for_).name);
	line.field("waits_for", wait_names[u32(waits_for_)]);
}

} // namespace rpcrdma::client
