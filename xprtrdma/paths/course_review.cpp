// SPDX-License-Identifier: GPL-2.0-only
// When a transport gives up its connection, or its attempt at one.
#include "course.hpp"

namespace rpcrdma::client {
namespace {

// The other paths are tried this long before a silent one is given up.
constexpr Duration knock_lead = milliseconds(200);

constexpr Duration slow_step = milliseconds(500);
// A busy server takes its requests in any order, and a paused one all at once when it wakes.
constexpr Duration lead_over_attempt = milliseconds(300);
constexpr Duration lead_over_patient_attempt = seconds(1);

// A working connection is closed only for a path that has just accepted one.
constexpr Duration fresh_handshake = seconds(2);
constexpr Duration longest_drain_without_reply = seconds(1);
constexpr Duration rest_between_drains = seconds(5);

constexpr Duration drain_interval = milliseconds(10);
constexpr Duration idle_interval = milliseconds(250);
// Longer than any pause between attempts.
constexpr Duration interest_after_close = seconds(10);

} // namespace

Course::Orders Course::review(PathSet &set, const Situation &situation)
{
	Orders orders;
	bool is_stuck = !is_connected();

	if (stage_ == Stage::dialling && situation.step != ConnectionState::idle &&
	    situation.step != ConnectionState::established) {
		watch_attempt(set, situation, orders);
	} else if (is_connected()) {
		is_stuck = watch_silence(set, situation, orders);
		drain_if_misplaced(set, situation, orders);
	}

	const Wait wait = is_stuck ? reason_to_wait(set, situation) : Wait::none;
	orders.has_begun_to_wait =
		std::exchange(waits_for_, wait) == Wait::none && wait != Wait::none;
	orders.holds_back = stage_ == Stage::draining;
	orders.next_look = next_look(set, situation);
	orders.knocks = orders.next_look ? set.claim_knocks(orders.knocks, situation.now) : 0;
	return orders;
}

// Asks for a knock on each that has not.
bool Course::has_other_answered(const PathSet &set, PathMask candidates, Instant since,
				Instant until, Orders &orders) const
{
	bool has_answered = false;

	for (const ListedPath &path : set.paths) {
		const Instant answer = path.health.last_handshake();

		if ((candidates & path.bit()) == 0)
			continue;
		if (answer < since)
			orders.knocks |= path.bit();
		else if (&path != seat_.path && !path.health.is_down())
			has_answered |= answer <= until;
	}
	return has_answered;
}

// Its own path gets a knock too, and the attempt goes on if that is answered.
void Course::watch_attempt(PathSet &set, const Situation &situation, Orders &orders)
{
	const Instant since = has_dialled_down_path_ ? stage_start_ : situation.step_start;
	const bool must_await_answer = is_patient_ && situation.step == ConnectionState::connecting;
	const Duration lead = must_await_answer	       ? lead_over_patient_attempt
			      : has_dialled_down_path_ ? Duration{}
						       : lead_over_attempt;

	if (!has_alternatives(set) || (seat_.path && seat_.path->health.last_heard() >= since) ||
	    (!has_dialled_down_path_ && situation.now.since(since) < slow_step))
		return;
	if (has_other_answered(set, safe_paths(set, situation), since,
			       {situation.now.ms - min<u64>(lead.ms, situation.now.ms)}, orders))
		orders.close = Cause::path_silent;
}

// Returns true if the path is silent, which it is not while another transport hears from it.
bool Course::watch_silence(PathSet &set, const Situation &situation, Orders &orders)
{
	const Pulse::Reading &pulse = situation.pulse;
	ListedPath *own = seat_.path;

	if (own && pulse.has_heard)
		own->health.on_heard(situation.now);

	const Duration silence =
		own ? min(pulse.silence, situation.now.since(own->health.last_heard()))
		    : pulse.silence;
	if (silence.ms + knock_lead.ms < pulse.patience.ms || silence == Duration{}) {
		doubt_start_.reset();
		return false;
	}

	const Instant since = doubt_start_.value_or(situation.now);
	const bool has_way_out = has_other_answered(
		set, safe_paths(set, situation) & ~(own ? own->bit() : 0),
		{since.ms - min<u64>(knock_lead.ms, since.ms)}, situation.now, orders);

	doubt_start_ = since;
	if (silence < pulse.patience)
		return false;
	if (own && !own->health.is_down())
		own->health.on_failure(situation.now, {Cause::path_silent});
	if (has_way_out)
		orders.close = Cause::path_silent;
	return true;
}

Cause Course::reason_to_drain(const PathSet &set, const ListedPath *target, Instant now) const
{
	if (set.paths.empty())
		return follows_table_ ? Cause::path_removed : Cause::none;
	if (!target || target == seat_.path || target->health.is_down())
		return Cause::none;
	if (!seat_.path)
		return Cause::path_removed;
	if (seat_.path->health.is_down())
		return Cause::path_down;
	return target == seat_.home && target->health.is_trusted(now) ? Cause::rebalanced
								      : Cause::none;
}

// A drain ends only with every Call answered, so nothing is sent twice, and any path is safe.
void Course::drain_if_misplaced(PathSet &set, const Situation &situation, Orders &orders)
{
	const Instant time = situation.now;
	const ListedPath *target = best_of(set, ~0U, time);
	const Cause reason = doubt_start_ ? Cause::none : reason_to_drain(set, target, time);

	if (reason == Cause::none || time < next_drain_) {
		stage_ = Stage::connected;
	} else if (stage_ == Stage::draining && situation.credits_used == 0 &&
		   situation.tied_calls == 0 && !situation.serves_callbacks) {
		orders.close = reason;
	} else if (stage_ == Stage::connected && target &&
		   time.since(target->health.last_handshake()) > fresh_handshake) {
		orders.knocks |= target->bit();
	} else if (stage_ == Stage::connected || situation.credits_used < credits_to_drain_) {
		stage_ = Stage::draining;
		stage_start_ = time;
	} else if (time.since(stage_start_) >= longest_drain_without_reply) {
		stage_ = Stage::connected;
		next_drain_ = time + rest_between_drains;
	}
	credits_to_drain_ = situation.credits_used;
}

Course::Wait Course::reason_to_wait(const PathSet &set, const Situation &situation) const
{
	const PathMask safe = safe_paths(set, situation);
	PathMask live = 0;

	for (const ListedPath &path : set.paths)
		live |= path.health.is_down() ? 0 : path.bit();
	if (live == 0 || (live & safe) != 0)
		return Wait::none;
	return set.hold ? Wait::hold : Wait::same_address;
}

std::optional<Duration> Course::next_look(const PathSet &set, const Situation &situation) const
{
	if (stage_ == Stage::draining)
		return drain_interval;
	if ((set.paths.empty() && !follows_table_) ||
	    (stage_ == Stage::idle && situation.now.since(stage_start_) > interest_after_close))
		return std::nullopt;
	return is_connected() && !situation.pulse.has_heard && situation.credits_used == 0
		       ? idle_interval
		       : Pulse::interval;
}

} // namespace rpcrdma::client
