// SPDX-License-Identifier: GPL-2.0-only
// Whether the server's adapter still answers on a connection. A slow nfsd does not count against
// it.
#pragma once

#include <rpcrdma/rdma/probe.hpp>

namespace rpcrdma::client {

class Pulse {
public:
	static constexpr Duration interval = milliseconds(100);

	struct Reading {
		bool has_heard = false; // since the last reading
		Duration silence;	// while probes were sent
		Duration patience;	// a longer silence means that the path is dead
	};

	// With a Pass, and from one thread.
	Reading take(Channel &channel, bool may_probe, bool awaits_replies);

private:
	std::optional<Duration> quickest_answer();
	bool has_probe_out() const;
	void send_probe(Channel &channel);

	// A later one has the device resend an earlier one that was lost, long before its timeout.
	Probe probes_[8];
	u64 bytes_received_ = 0;
	Instant last_reading_;
	Duration silence_;
	Duration usual_round_trip_;
};

} // namespace rpcrdma::client
