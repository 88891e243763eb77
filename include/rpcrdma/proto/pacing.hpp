// SPDX-License-Identifier: GPL-2.0-only
// When a client may next try to connect.
#pragma once

#include <optional>
#include <rpcrdma/base/time.hpp>

namespace rpcrdma {

class ConnectPacing {
public:
	// Quick enough that a restarted server is found at once, slow enough not to flood it.
	static constexpr Duration eager_interval = milliseconds(250);
	static constexpr Duration eager_period = seconds(20);
	static constexpr Duration patient_interval = seconds(3);

	// Books the next attempt, and returns how long to wait for it.
	constexpr Duration next_attempt(Instant now)
	{
		// A long pause means that nobody needed the server, not that it stayed away.
		if (!outage_start_ || now.since(earliest_) > eager_period)
			outage_start_ = now;

		const Instant start = max(now, earliest_);
		const bool eager = start.since(*outage_start_) < eager_period;

		earliest_ = start + (eager ? eager_interval : patient_interval);
		last_start_ = start;
		return start.since(now);
	}

	constexpr void connected()
	{
		outage_start_.reset();
		earliest_ = last_start_ + eager_interval;
	}

private:
	std::optional<Instant> outage_start_;
	Instant last_start_;
	Instant earliest_;
};

} // namespace rpcrdma
