// SPDX-License-Identifier: GPL-2.0-only
#include "server_paths.hpp"

#include <array>
#include <rpcrdma/kernel/wait.hpp>

#include "../connect_pacing.hpp"

namespace rpcrdma::client {
namespace {

constexpr Duration shortest_knock_interval = milliseconds(500);
constexpr Duration patient_knock_interval = seconds(3);
// A lost request is best replaced, since the connection manager resends only after 4 s.
constexpr Duration hurried_knock = seconds(1);

// In the order of PathHealth::State.
constexpr const char *path_state_names[] = {"untried", "up", "recovering", "down"};

bool has_long_been_down(const PathHealth &health, Instant now)
{
	return health.is_down() && now.since(health.changed_at(now)) > ConnectPacing::eager_period;
}

bool is_knock_due(const ListedPath &path, bool is_asked_for, bool has_alternatives, Instant now)
{
	const PathHealth &health = path.health;
	const Duration rest = now.since(path.last_knock);

	if (path.is_knocking || rest < shortest_knock_interval)
		return false;
	if (health.is_down())
		return (is_asked_for || has_alternatives) &&
		       (!has_long_been_down(health, now) || rest >= patient_knock_interval);
	return is_asked_for || (has_alternatives && !health.is_trusted(now) &&
				now.since(health.last_heard()) >= patient_knock_interval);
}

template <class Condition>
u32 count_seats(List<Seat> &seats, Condition condition)
{
	u32 count = 0;

	for (const Seat &seat : seats)
		count += condition(seat) ? 1 : 0;
	return count;
}

} // namespace

void ListedPath::on_handshake(Instant now, const Address &from)
{
	health.on_handshake(now);
	local = with_port(from, 0);
}

// It says nothing of the path if another connection has got through meanwhile.
void ListedPath::on_failed_attempt(Instant start, Instant now, Failure failure)
{
	if (!is_deliberate(failure.cause) && failure.cause != Cause::no_resources &&
	    health.last_heard() <= start)
		health.on_failure(now, failure);
}

void PathSet::admit(Seat &seat)
{
	const auto crowding = [&](const ListedPath &path) {
		const auto is_home = [&](const Seat &other) { return other.home == &path; };
		const auto is_siblings_home = [&](const Seat &other) {
			return is_home(other) && other.mount == seat.mount;
		};

		return std::array{count_seats(seats, is_siblings_home), u32(&path != seat.path),
				  count_seats(seats, is_home)};
	};

	seat.home = paths.begin();
	for (ListedPath &path : paths) {
		if (crowding(path) < crowding(*seat.home))
			seat.home = &path;
	}
	seats.push_back(seat);
}

PathMask PathSet::down() const
{
	PathMask found = 0;

	for (const ListedPath &path : paths)
		found |= path.health.is_down() ? path.bit() : 0;
	return found;
}

PathMask PathSet::answered_between(Instant since, Instant until) const
{
	PathMask found = 0;

	for (const ListedPath &path : paths) {
		const Instant answer = path.health.last_handshake();

		found |= answer > since && answer <= until ? path.bit() : 0;
	}
	return found & ~down();
}

ListedPath *PathSet::find(const Path &taken) const
{
	ListedPath *found = nullptr;

	for (ListedPath &listed : paths) {
		if (listed.path == taken || (!found && listed.path.covers(taken)))
			found = &listed;
	}
	return found;
}

u32 PathSet::siblings_on(const ListedPath &path, const Seat &seat)
{
	return count_seats(seats, [&](const Seat &other) {
		return &other != &seat && other.mount == seat.mount && other.path == &path;
	});
}

PathMask PathSet::claim_knocks(PathMask asked_for, Instant now)
{
	PathMask claimed = 0;

	for (ListedPath &path : paths) {
		if (!is_knock_due(path, (asked_for & path.bit()) != 0, paths.size() > 1, now))
			continue;
		path.is_knocking = true;
		path.last_knock = now;
		claimed |= path.bit();
	}
	return claimed;
}

// See ConnectPacing::handshake_timeout().
Duration PathSet::knock_timeout(const ListedPath &path, Instant now) const
{
	if (!server_announces)
		return ConnectPacing::patient_handshake;
	return path.health.is_down() && !has_long_been_down(path.health, now)
		       ? hurried_knock
		       : ConnectPacing::usual_handshake;
}

ServerPaths::ServerPaths(const Address &server, Span<const Path> paths,
			 std::optional<Duration> hold)
	: server_(server), size_(paths.size())
{
	for (u32 index = 0; index < size_; index++) {
		listed_[index] = {
			.path = paths[index], .index = index, .local = paths[index].local};
		listed_[index].health.on_listed(now());
	}
	set.with([&](PathSet &fresh) {
		fresh.paths = {listed_, size_};
		fresh.hold = hold;
	});
}

void ServerPaths::put()
{
	if (references_.put())
		unmake(this);
}

bool ServerPaths::has_same_paths(const ServerPaths &other) const
{
	bool is_same = size_ == other.size_;

	for (u32 index = 0; is_same && index < size_; index++)
		is_same = path(index) == other.path(index);
	return is_same;
}

void ServerPaths::print(Line &line, u32 index)
{
	const Instant time = now();
	const ListedPath &listed = listed_[index];
	const auto uses_it = [&](const Seat &seat) {
		return seat.is_connected && seat.path == &listed;
	};
	const auto is_home = [&](const Seat &seat) { return seat.home == &listed; };

	set.with([&](PathSet &current) {
		const PathHealth &health = listed.health;

		line.field("server", Host{server_});
		if (current.hold)
			line.field("hold", current.hold->ms / seconds(1).ms);
		else
			line.field("hold", "none");
		line.field("path", index + 1);
		line.field("local", Host{listed.path.local})
			.field("remote", Host{listed.path.remote});
		line.field("state", path_state_names[u32(health.state(time))]);
		line.field("state_ms", time.since(health.changed_at(time)).ms);
		line.field("transports", count_seats(current.seats, uses_it));
		line.field("homes", count_seats(current.seats, is_home));
		line.field("failures", health.failures());
		line.field("last_error", explain(health.last_failure()).name);
	});
}

} // namespace rpcrdma::client
