// SPDX-License-Identifier: GPL-2.0-only
// Carries out the requests of every Send Queue, each in one step, between the adapters.
#pragma once

#include <deque>
#include <optional>

#include "adapter.hpp"

class Fabric {
public:
	// Does all that can be done now.
	void work();
	// Whether work can fall due without a doorbell.
	bool needs_timer();

	std::deque<Adapter> adapters;

private:
	struct End {
		Adapter &adapter;
		QueuePair &qp;
	};
	// A request's status, or nothing if it must be tried again.
	using Outcome = std::optional<emu_status>;

	void advance(End near);
	Outcome attempt(End near, const Request &request);
	Outcome execute(End near, const Request &request);
	Outcome transfer(End near, const Request &request, const Pieces &local);
	void send_datagram(const Request &request, Pieces message);
	std::optional<End> find_receiver(const Gid &gid, uint32_t qp_number);
};
