// SPDX-License-Identifier: GPL-2.0-only
// What a seed can be about. Each scenario leaves nothing running.
#pragma once

#include "faults.hpp"

namespace sim {

void configure_world();
// Gives the server this much RAM, and loads its part of the module.
void load_server(u64 ram);

// A server and a mount of it, for as long as this lives.
class Rig : public Mount {
public:
	Rig();
	~Rig();

	// Starts RPCs and callbacks, in bursts. Gives up at the deadline.
	void offer_load(u32 rpcs, Time deadline = never);
	void finish_within(Time time, const char *what);
	// One RPC, after which the window is open.
	void warm_up();

	void start(bool with_nfsd = true);
	// Gives one machine another device, and waits until the old one has gone.
	static void swap_device(Side side, const Profile &profile);

private:
	bool has_nfsd_ = false;
};

void calm_traffic();
void faulty_traffic();
void recovery_drill();
void adapter_drill();
void shortage_drill();
void bad_client();
void bad_server();

} // namespace sim
