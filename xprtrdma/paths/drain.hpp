// SPDX-License-Identifier: GPL-2.0-only
// The timing of a drain, in which a transport holds back new Calls in order to leave its path.
#pragma once

#include <rpcrdma/base/time.hpp>

namespace rpcrdma::client {

class Drain {
public:
	// A working connection is closed only for a path that has accepted one this recently.
	static constexpr Duration fresh_handshake = seconds(2);
	static constexpr Duration patience = seconds(1);
	static constexpr Duration shortest_rest = seconds(5);
	static constexpr Duration longest_rest = seconds(5 * 60);

	constexpr bool is_under_way() const { return is_under_way_; }
	constexpr bool is_resting(Instant now) const { return now < rest_end_; }

	constexpr void start(Instant now, u32 calls)
	{
		is_under_way_ = true;
		last_progress_ = now;
		calls_ = calls;
	}

	// It gives up if no Reply comes, and rests twice as long each time.
	constexpr void await_replies(Instant now, u32 calls)
	{
		if (calls < calls_)
			return start(now, calls);
		if (now.since(last_progress_) < patience)
			return;
		rest(now);
		next_rest_ = min(Duration{2 * next_rest_.ms}, longest_rest);
	}

	constexpr void await_next_call(Instant now)
	{
		is_under_way_ = now.since(last_progress_) < patience;
	}

	constexpr void stop() { is_under_way_ = false; }

	constexpr void rest(Instant now)
	{
		is_under_way_ = false;
		rest_end_ = now + next_rest_;
	}

	constexpr void on_new_connection() { next_rest_ = shortest_rest; }

private:
	Instant last_progress_;
	Instant rest_end_;
	Duration next_rest_ = shortest_rest;
	u32 calls_ = 0;
	bool is_under_way_ = false;
};

} // namespace rpcrdma::client
