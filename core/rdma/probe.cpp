// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/rdma/driver_quirks.hpp>
#include <rpcrdma/rdma/probe.hpp>

namespace rpcrdma {

bool Probe::send(Channel &channel)
{
	if (in_flight_.exchange(1) != 0)
		return false;
	channel_ = &channel;
	sent_at_ns_ = shim_now_ns();
	channel.sends().submit(*this);
	return true;
}

std::optional<u32> Probe::take_round_trip_us()
{
	const u32 answer = answer_.read() != 0 ? answer_.exchange(0) : 0;

	return answer != 0 ? std::optional(answer - 1) : std::nullopt;
}

bool Probe::emit(Batch &batch)
{
	const SendRequest request = Batch::transfer(SHIM_OP_WRITE, {});

	if (quirks::empty_write_needs_an_entry(channel_->limits()))
		batch.add(request, {.key = channel_->domain().local_key()});
	else
		batch.add_described([&](SendRequest &added) { added = request; });
	return true;
}

void Probe::retire(Outcome outcome)
{
	if (outcome == Outcome::done)
		answer_.exchange(u32((shim_now_ns() - sent_at_ns_) / 1000) + 1);
	in_flight_.exchange(0);
}

} // namespace rpcrdma
