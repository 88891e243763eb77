// SPDX-License-Identifier: GPL-2.0-only
// What is counted for each peer, and for the host.
#pragma once

#include <bit>
#include <rpcrdma/monitor/line.hpp>

namespace rpcrdma {

class Histogram {
public:
	// Each bucket ends at twice the time of the one before, and the last has no end.
	static constexpr u32 first_bound_us = 16;
	static constexpr u32 buckets = 24;

	constexpr void add(u64 nanoseconds)
	{
		const u64 us = nanoseconds / 1000;

		counts_[min<u32>(std::bit_width(us / first_bound_us), buckets - 1)]++;
		sum_us_ += us;
	}

	// So many that took no time.
	constexpr void add_instants(u32 count) { counts_[0] += count; }
	void add(const Histogram &other);
	void print(Line &line, const char *name) const;

private:
	u64 counts_[buckets]{};
	u64 sum_us_ = 0;
};

struct Latencies {
	// A client's is from sending a Call to its Reply. A server's is from the arrival of a Call
	// until it is ready for nfsd.
	Histogram transport;
	// From then until the Reply, which includes the wait for a thread.
	Histogram nfsd;
};

struct Traffic {
	u64 rpcs = 0;
	u64 bytes_sent = 0;
	u64 bytes_received = 0;
	u64 stalls = 0;

	// Adds the growth from one reading to the next.
	void add(const Traffic &before, const Traffic &after);
};

} // namespace rpcrdma
