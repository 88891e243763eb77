// SPDX-License-Identifier: GPL-2.0-only
// When a transport gives up its connection, or its attempt at one.
#include "course.hpp"

namespace rpcrdma::client {
namespace {

// The other paths are tried this long before a silent one is given up.
constexpr Duration knock_lead = milliseconds(200);

constexpr Duration slow_step = milliseconds(500);
// Another transport reports what it has heard only at its next review.
constexpr Duration reporting_delay = milliseconds(300);
// A busy server takes its requests in any order, and a paused one all at once when it wakes.
constexpr Duration lead_over_attempt = milliseconds(300);
constexpr Duration lead_over_patient_attempt = seconds(1);

constexpr Duration drain_interval = milliseconds(10);
constexpr Duration idle_interval = milliseconds(250);
// Longer than any pause between attempts.
constexpr Duration interest_after_close = seconds(10);

} // namespace

Course::Orders Course::review(PathSet &set, const Situation &situation)
{
	Orders orders;
	bool is_stuck = !is_connected();

	if (is_connected()) {
		is_stuck = watch_silence(set, situation, orders);
		drain_if_misplaced(set, situation, orders);
	} else if (stage_ == Stage::dialling && situation.step != ConnectionState::idle &&
		   situation.step != ConnectionState::established) {
		watch_attempt(set, situation, orders);
	}

	const Wait wait = is_stuck ? reason_to_wait(set, situation, orders) : Wait::none;
	orders.has_begun_to_wait =
		std::exchange(waits_for_, wait) == Wait::none && wait != Wait::none;
	orders.holds_back = drain_.is_under_way();
	orders.next_look = next_look(set, situation);
	orders.knocks = orders.next_look ? set.claim_knocks(orders.knocks, situation.now) : 0;
	return orders;
}

// Its own path gets a knock too, and the attempt goes on if that is answered.
void Course::watch_attempt(PathSet &set, const Situation &situation, Orders &orders)
{
	const ListedPath *own = seat_.path;
	Instant since = stage_start_;
	Duration lead;

	if (!has_dialled_down_path_) {
		if (situation.now.since(situation.step_start) < slow_step)
			return;
		since = situation.step_start + reporting_delay;
		lead = lead_over_attempt;
	}
	if (is_patient_ && situation.step == ConnectionState::connecting)
		lead = lead_over_patient_attempt;
	if (!has_alternatives(set) ||
	    (own && !own->health.is_down() && own->health.last_heard() > since))
		return;

	orders.knocks |= set.all() & ~set.answered_between(since, situation.now);
	if (set.answered_between(since, situation.now - lead) & safe_paths(set, situation) &
	    ~own_bit())
		orders.close = Cause::path_silent;
}

// Returns true if the path is silent, which it is not while another transport hears from it.
bool Course::watch_silence(PathSet &set, const Situation &situation, Orders &orders)
{
	const Pulse::Reading &pulse = situation.pulse;
	ListedPath *own = seat_.path;
	Duration silence = pulse.silence;

	if (own && pulse.has_heard)
		own->health.on_heard(situation.now);
	if (own)
		silence = min(silence, situation.now.since(own->health.last_heard()));
	if (silence == Duration{} || silence.ms + knock_lead.ms < pulse.patience.ms) {
		trouble_start_.reset();
		return false;
	}

	const Instant since = trouble_start_.value_or(situation.now - knock_lead);
	const PathMask answered = set.answered_between(since, situation.now);
	trouble_start_ = since;
	orders.knocks |= set.all() & ~answered & ~own_bit();
	if (silence < pulse.patience)
		return false;

	if (own && !own->health.is_down())
		own->health.on_failure(situation.now, {Cause::path_silent});
	if (answered & safe_paths(set, situation) & ~own_bit())
		orders.close = Cause::path_silent;
	return true;
}

Cause Course::reason_to_drain(const PathSet &set, const ListedPath *target, Instant now) const
{
	if (trouble_start_)
		return Cause::none;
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
	const ListedPath *target = best_of(set, set.all(), time);
	const Cause reason = reason_to_drain(set, target, time);

	if (reason == Cause::none || drain_.is_resting(time))
		return drain_.stop();

	const bool is_target_ready =
		!target || time.since(target->health.last_handshake()) <= Drain::fresh_handshake;
	if (!drain_.is_under_way()) {
		// Only the next Call would bind the callbacks to a new connection.
		if (reason == Cause::rebalanced && situation.takes_callbacks &&
		    situation.load.credits_used == 0 && !situation.pulse.has_heard)
			return;
		if (is_target_ready)
			drain_.start(time, situation.load.credits_used);
		else
			orders.knocks |= target->bit();
	} else if (situation.load.credits_used != 0 || situation.load.is_tied ||
		   situation.has_callback_in_progress) {
		drain_.await_replies(time, situation.load.credits_used);
	} else if (reason == Cause::path_down || !situation.takes_callbacks ||
		   situation.load.has_held_back_a_call) {
		orders.close = reason;
	} else if (reason == Cause::rebalanced) {
		// From a path that was removed, it waits for that Call however long it takes.
		drain_.await_next_call(time);
	}
}

// If no other path answers either, the server is what is missing.
Course::Wait Course::reason_to_wait(const PathSet &set, const Situation &situation,
				    Orders &orders) const
{
	const PathMask safe = safe_paths(set, situation);

	if (!trouble_start_ || (safe & ~set.down()) != 0)
		return Wait::none;

	const PathMask answered = set.answered_between(*trouble_start_, situation.now);
	orders.knocks |= set.all() & ~answered & ~safe;
	if (answered == 0)
		return Wait::none;
	return set.hold ? Wait::hold : Wait::same_address;
}

std::optional<Duration> Course::next_look(const PathSet &set, const Situation &situation) const
{
	if (drain_.is_under_way())
		return drain_interval;
	if ((set.paths.empty() && !follows_table_) ||
	    (stage_ == Stage::idle && situation.now.since(stage_start_) > interest_after_close &&
	     !situation.load.is_tied))
		return std::nullopt;
	return is_connected() && !situation.pulse.has_heard && situation.load.credits_used == 0
		       ? idle_interval
		       : Pulse::interval;
}

} // namespace rpcrdma::client
