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

	// How long to wait before the next attempt.
	constexpr Duration wait(Instant now) const
	{
		if (!last_attempt_)
			return {};

		return (*last_attempt_ + (eager() ? eager_interval : patient_interval)).since(now);
	}

	constexpr bool eager() const
	{
		return !outage_start_ || !last_attempt_ ||
		       last_attempt_->since(*outage_start_) < eager_period;
	}

	constexpr void attempt(Instant now)
	{
		// A long pause means that nobody needed the server, not that it stayed away.
		if (!outage_start_ || now.since(last_attempt_.value_or(now)) > eager_period)
			outage_start_ = now;
		last_attempt_ = now;
	}

	// An attempt has succeeded, or a new device gives reason to think that one will.
	constexpr void end_outage() { outage_start_.reset(); }

private:
	std::optional<Instant> outage_start_;
	std::optional<Instant> last_attempt_;
};

} // namespace rpcrdma
