// SPDX-License-Identifier: GPL-2.0-only
// An RDMA Write of no bytes, which the peer's device acknowledges by itself.
#pragma once

#include <rpcrdma/rdma/channel.hpp>

namespace rpcrdma {

class Probe final : public Operation {
public:
	Probe() { signal_ = Signal::awaited; }

	// With a Pass. Returns false if it is still on its way.
	bool send(Channel &channel);
	bool is_in_flight() const { return in_flight_.read() != 0; }
	// Once for each answer.
	std::optional<u32> take_round_trip_us();

	bool emit(Batch &batch) override;
	void retire(Outcome outcome) override;

private:
	const Channel *channel_ = nullptr;
	u64 sent_at_ns_ = 0;
	Atomic in_flight_;
	Atomic answer_; // one more than the round trip
};

} // namespace rpcrdma
