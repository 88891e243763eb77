// SPDX-License-Identifier: GPL-2.0-only
#include "pulse.hpp"

namespace rpcrdma::client {

constexpr Duration silence_before_probes = milliseconds(200);
constexpr Duration least_wait_for_probes = milliseconds(400);
// A longer round trip is more likely an outage than a queue.
constexpr Duration longest_round_trip = milliseconds(500);

// Time in which this host did not run is no silence of the server's.
Pulse::Reading Pulse::take(Channel &channel, bool may_probe, bool awaits_replies)
{
	const Instant time = now();
	const Duration elapsed = min(time.since(std::exchange(last_reading_, time)), interval);
	const u64 bytes = channel.receives().usage().bytes;
	const std::optional<Duration> answer = quickest_answer();
	const bool has_heard = std::exchange(bytes_received_, bytes) != bytes || answer;
	u32 &usual = usual_round_trip_.ms;

	if (answer)
		usual = (7 * usual + answer->ms) / 8;
	else if (has_heard && usual != 0)
		usual--;

	if (has_heard || !may_probe || !(awaits_replies || has_probe_out())) {
		silence_ = {};
	} else {
		const u32 beats = silence_.ms / interval.ms;

		silence_.ms += elapsed.ms;
		if (silence_ >= silence_before_probes && silence_.ms / interval.ms != beats)
			send_probe(channel);
	}
	return {has_heard,
		silence_,
		{silence_before_probes.ms + max(least_wait_for_probes.ms, 4 * usual)}};
}

std::optional<Duration> Pulse::quickest_answer()
{
	std::optional<Duration> quickest;

	for (Probe &probe : probes_) {
		if (const std::optional<u32> us = probe.take_round_trip_us())
			quickest = min(milliseconds(*us / 1000),
				       quickest.value_or(longest_round_trip));
	}
	return quickest;
}

bool Pulse::has_probe_out() const
{
	return probes_[0].is_in_flight();
}

void Pulse::send_probe(Channel &channel)
{
	for (Probe &probe : probes_) {
		if (probe.send(channel))
			return;
	}
}

} // namespace rpcrdma::client
