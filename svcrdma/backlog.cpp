// SPDX-License-Identifier: GPL-2.0-only
#include "transport.hpp"

namespace rpcrdma::server {

// A device makes queues by firmware commands, for which a builder sleeps.
constexpr u32 fewest_builders = 4;
// Leaves room for a listener of the other address family, and for TCP.
constexpr u32 max_trials = 24;
// With this many overdue, as when rpc.mountd is slow, trials run one at a time.
constexpr u32 max_overdue = 24;
// A client that takes longer to send a real Call must not hold up the others.
constexpr Duration trial_period = seconds(2);

bool Backlog::Lines::has_room_for_a_trial() const
{
	return trials < (overdue < max_overdue ? max_trials : 1);
}

// One at a time, a long line of strangers takes hours. A client that is stuck in it connects again.
Backlog::Place *Backlog::Lines::next_for_a_trial()
{
	if (!has_room_for_a_trial())
		return nullptr;
	return overdue < max_overdue ? in_line.front() : in_line.back();
}

// Null while those who wait may as well be clients that have all come at once.
Backlog::Place *Backlog::Lines::oldest_stranger()
{
	Place *oldest = accepted.front();

	if (oldest && oldest->stage_.get(*this) == Place::Stage::silent &&
	    now().since(oldest->since_.get(*this)) >= trial_period)
		return oldest;
	return overdue < max_overdue ? nullptr : in_line.front();
}

Backlog::Backlog(SvcTransport &listener) : listener_(listener)
{
	expiry_.bind<&Backlog::expire_trials>(*this, SHIM_WQ_COMPLETION, "rpcrdma_trials");
}

void Backlog::join(Place &place)
{
	lines_.with([&](Lines &lines) {
		place.stage_.get(lines) = Place::Stage::requested;
		lines.requested.push_front(place);
		start_builders(lines);
		if (Budget::of_host().connections.is_nearly_used_up())
			evict_a_stranger(lines);
	});
}

// Or hosts without an export could keep the clients out. Its memory takes a moment to come back.
void Backlog::evict_a_stranger(Lines &lines)
{
	if (Place *place = lines.oldest_stranger()) {
		place->stage_.get(lines) = Place::Stage::evicted;
		lines.accepted.remove(*place); // or whichever list it is in
		lines.accepted.push_back(*place);
		place->transport_.fail(Cause::over_budget);
	}
}

// The newest goes first. In a storm the oldest is about to give up, and so would all the others be
// when their turn came.
void Backlog::start_builders(Lines &lines)
{
	while (lines.builders < max(shim_online_cpus(), fewest_builders) &&
	       !lines.requested.empty()) {
		Place &place = *lines.requested.pop_front();

		place.stage_.get(lines) = Place::Stage::building;
		lines.accepted.push_back(place);
		lines.builders++;
		place.transport_.accept();
	}
}

void Backlog::on_built(Place &place)
{
	lines_.with([&](Lines &lines) {
		if (place.stage_.get(lines) != Place::Stage::building)
			return;
		place.stage_.get(lines) = Place::Stage::silent;
		place.since_.get(lines) = now();
		lines.builders--;
		start_builders(lines);
	});
}

void Backlog::on_first_message(Place &place)
{
	lines_.with([&](Lines &lines) {
		if (place.stage_.get(lines) != Place::Stage::silent)
			return;
		place.stage_.get(lines) = Place::Stage::in_line;
		lines.accepted.remove(place);
		lines.in_line.push_back(place);
		tell_nfsd(lines);
	});
}

bool Backlog::withdraw(Place &place)
{
	return lines_.with([&](Lines &lines) {
		const Place::Stage stage = place.stage_.get(lines);

		if (stage == Place::Stage::none || stage > Place::Stage::in_line)
			return false;
		place.stage_.get(lines) = Place::Stage::none;
		lines.accepted.remove(place); // or whichever list it is in
		lines.builders -= stage == Place::Stage::building ? 1 : 0;
		start_builders(lines);
		return true;
	});
}

Transport *Backlog::adopt_next()
{
	return lines_.with([this](Lines &lines) {
		Place *place = lines.next_for_a_trial();

		if (place) {
			lines.in_line.remove(*place);
			place->stage_.get(lines) = Place::Stage::on_trial;
			place->since_.get(lines) = now();
			lines.on_trial.push_back(*place);
			lines.trials++;
		}
		tell_nfsd(lines);
		return place ? &place->transport_ : nullptr;
	});
}

void Backlog::end_trial(Place &place)
{
	lines_.with([&](Lines &lines) {
		if (place.stage_.get(lines) == Place::Stage::on_trial) {
			lines.on_trial.remove(place);
			lines.trials--;
		} else if (place.stage_.get(lines) == Place::Stage::overdue) {
			lines.overdue--;
		} else {
			return;
		}
		place.stage_.get(lines) = Place::Stage::none;
		tell_nfsd(lines);
	});
}

void Backlog::expire_trials()
{
	lines_.with([this](Lines &lines) {
		const Instant time = now();

		while (!lines.on_trial.empty() &&
		       time.since(lines.on_trial.front()->since_.get(lines)) >= trial_period) {
			lines.on_trial.pop_front()->stage_.get(lines) = Place::Stage::overdue;
			lines.trials--;
			lines.overdue++;
		}
		tell_nfsd(lines);
	});
}

void Backlog::tell_nfsd(Lines &lines)
{
	if (lines.closed)
		return;
	if (!lines.in_line.empty() && lines.has_room_for_a_trial())
		return listener_.signal_connection();
	listener_.clear_connection();
	if (!lines.in_line.empty())
		expiry_.queue(
			(lines.on_trial.front()->since_.get(lines) + trial_period).since(now()));
}

void Backlog::close()
{
	lines_.with([](Lines &lines) { lines.closed = true; });
	expiry_.cancel();
}

Transport *Backlog::take_any()
{
	return lines_.with([](Lines &lines) -> Transport * {
		lines.accepted.take_all(lines.requested);
		lines.accepted.take_all(lines.in_line);

		Place *place = lines.accepted.pop_front();
		if (!place)
			return nullptr;
		place->stage_.get(lines) = Place::Stage::none;
		return &place->transport_;
	});
}

} // namespace rpcrdma::server
