// SPDX-License-Identifier: GPL-2.0-only
// What the cases are made of. Each case leaves nothing running.
#pragma once

#include <rpcrdma/shim/report.h>

#include "model/nfs.hpp"
#include "model/svc.hpp"
#include "model/verbs.hpp"

namespace sim {

// Gives each host one adapter, links them, and loads the module.
void configure_world();
// Sets the sysctls anew. Each takes effect at the next mount, connect or accept.
void vary_settings();
// The sysctl would refuse so little, since nfsd's Calls can be four times as large as here.
void set_tiny_budget(u32 mib);
void set_ample_budget();
void swap_device(Adapter &adapter, const Profile &profile, Time outage = 0);

// A server and one or more mounts of it, for as long as this lives. It is its own first mount.
class Rig : public Mount {
public:
	explicit Rig(Side server = server_side)
		: Mount{route(client_side, world.adapters[server].address)}
	{
	}
	~Rig();

	// Adds adapters, links and mounts. One of the mounts shares no adapter with the first.
	void add_mounts();
	// Further transports of the first mount, as nconnect makes them.
	void add_transports(u32 count);
	void start(bool with_nfsd = true);
	// Starts, and waits for one RPC of each mount.
	void start_warm();
	// Runs the function for all mounts at once, and waits for it.
	void on_each_mount(const std::function<void(Mount &)> &function);

	std::vector<Mount *> mounts{this};

private:
	std::deque<Mount> others_;
	bool has_nfsd_ = false;
};

// Each waits for a connection to reach some state, and its mount to reach one of its RPCs.
void plan_faults(Rig &rig, u32 count, u32 rpcs);
// Returns once no fault is in force any more.
void stop_faults();
// Prints how often each fault has hit each state. Returns false if a possible pair never has.
bool report_faults();

void calm_traffic();
void faulty_traffic();
void topology_drill();
void faulty_paths();
void path_drill();
void record_drill();
void recovery_drill();
void adapter_drill();
void shortage_drill();
void budget_drill();
void crowd_drill(u32 clients);
void bad_client();
void bad_server();

} // namespace sim
