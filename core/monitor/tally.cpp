// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/monitor/tally.hpp>
#include <utility>

namespace rpcrdma {

void Histogram::add(const Histogram &other)
{
	for (u32 bucket = 0; bucket < buckets; bucket++)
		counts_[bucket] += other.counts_[bucket];
	sum_us_ += other.sum_us_;
}

void Histogram::print(Line &line, const char *name) const
{
	const char *separator = "_counts=";

	line << " " << name << "_us=" << sum_us_ << " " << name;
	for (const u64 count : counts_)
		line << std::exchange(separator, ",") << count;
}

void Traffic::add(const Traffic &before, const Traffic &after)
{
	rpcs += after.rpcs - before.rpcs;
	bytes_sent += after.bytes_sent - before.bytes_sent;
	bytes_received += after.bytes_received - before.bytes_received;
	stalls += after.stalls - before.stalls;
}

} // namespace rpcrdma
