// SPDX-License-Identifier: GPL-2.0-only
// A way to a server, and what the connections over it have shown.
#pragma once

#include <rpcrdma/base/time.hpp>
#include <rpcrdma/kernel/address.hpp>
#include <rpcrdma/monitor/failure.hpp>

namespace rpcrdma::client {

// Ports do not count. Without a local address, routing chooses one.
struct Path {
	Address local{};
	Address remote{};

	bool operator==(const Path &other) const
	{
		return same_host(local, other.local) && same_host(remote, other.remote);
	}

	bool covers(const Path &taken) const
	{
		return *this == taken || *this == Path{{}, taken.remote};
	}
};

class PathHealth {
public:
	enum class State : u8 { untried, up, recovering, down };

	static constexpr Duration usual_probation = seconds(10);
	static constexpr Duration longest_probation = seconds(5 * 60);
	// A path that fails this soon after its probation has relapsed.
	static constexpr Duration relapse_period = seconds(60);

	constexpr State state(Instant now) const
	{
		if (is_down_)
			return State::down;
		if (!has_been_heard_)
			return State::untried;
		return now < trusted_from_ ? State::recovering : State::up;
	}

	constexpr bool is_down() const { return is_down_; }
	constexpr bool is_trusted(Instant now) const { return !is_down_ && now >= trusted_from_; }
	constexpr Instant changed_at(Instant now) const
	{
		return state(now) == State::up ? max(changed_at_, trusted_from_) : changed_at_;
	}
	constexpr Instant last_heard() const { return last_heard_; }
	constexpr Instant last_handshake() const { return last_handshake_; }
	constexpr Failure last_failure() const { return last_failure_; }
	constexpr u32 failures() const { return failures_; }

	constexpr void on_listed(Instant now) { changed_at_ = now; }

	constexpr void on_heard(Instant now)
	{
		// A server that was only refusing, as during a restart, has shown no fault of the
		// path.
		if (is_down_ && has_lost_packets_)
			trusted_from_ = now + probation();
		if (is_down_ || !has_been_heard_)
			changed_at_ = now;
		is_down_ = has_lost_packets_ = false;
		has_been_heard_ = true;
		last_heard_ = max(last_heard_, now);
	}

	constexpr void on_handshake(Instant now)
	{
		on_heard(now);
		last_handshake_ = now;
	}

	constexpr void on_failure(Instant now, Failure failure)
	{
		last_failure_ = failure;
		has_lost_packets_ |= failure.cause != Cause::rejected;
		if (is_down_)
			return;
		if (has_lost_packets_ && now >= trusted_from_)
			relapses_ = failures_ != 0 && now.since(trusted_from_) < relapse_period
					    ? relapses_ + 1
					    : 0;
		is_down_ = true;
		changed_at_ = now;
		failures_++;
	}

private:
	// Whoever mends a link often pulls it once more, so the first relapse is free.
	constexpr Duration probation() const
	{
		const u32 doublings = min(max(relapses_, 1U) - 1, 8U);

		return min(Duration{usual_probation.ms << doublings}, longest_probation);
	}

	Instant changed_at_;
	Instant trusted_from_;
	Instant last_heard_;
	Instant last_handshake_;
	Failure last_failure_;
	u32 failures_ = 0;
	u32 relapses_ = 0;
	bool is_down_ = false;
	bool has_lost_packets_ = false;
	bool has_been_heard_ = false;
};

} // namespace rpcrdma::client
