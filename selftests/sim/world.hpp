// SPDX-License-Identifier: GPL-2.0-only
// What one seed's machines share, and the faults that it has in store for them.
#pragma once

#include <rpcrdma/shim/cm.h>

#include "fibre.hpp"

namespace sim {

struct Profile {
	const char *name;
	shim_device_limits limits;
	bool fenced_invalidation = false; // waits for all earlier work on the Send Queue
	bool overtakes_reads = false;	  // later requests may complete before a Read does
	bool first_packet_event = false;

	// The quirks of real drivers. profiles.cpp says whose.
	bool reads_first_sge_if_any = false;
	bool reads_first_sge_always = false;
	bool needs_sge_for_empty_write = false;
	bool keeps_regions_until_polled = false;
	bool reserves_an_id = false;
	bool assigns_nothing_on_failure = false;
	bool refuses_invalidation = false;
	bool writes_outlive_keys = false;
	bool flushes_nothing_late = false;
	bool refuses_empty_writes = false;

	bool bounces = false;	   // through swiotlb
	bool merges_pages = false; // as an IOMMU does
	u32 real_send_depth = ~0U; // deeper queues fail, although the limits allow them
	bool is_narrowed = false;
};

struct Host {
	Profile profile{};
	ib_device *device = nullptr;
	u32 out_of_memory = 0;
	u64 ram = u64(4096) * MiB;
	bool fragmented = false;    // adjacent pages take compaction
	bool lacks_threads = false; // only work queues with a rescuer run
	u32 control_slots = ~0U;    // how many items of the control queue can run at once
	u64 mappable = ~0ULL;	    // bytes of scattered memory that can still be mapped
};

struct World {
	Host hosts[side_count];
	std::vector<rdma_cm_id *> ids; // not yet destroyed, oldest first
	rdma_cm_id *listener = nullptr;
	bool private_data = true;
	u32 blackouts = 0;
	u32 freezes = 0; // of the file system under nfsd
	u32 pauses = 0;	 // of the server, which then does not accept

	std::vector<Time> dials;	   // when the client began each attempt to connect
	bool server_has_announced = false; // when the client last connected
	u32 withdrawn_requests = 0;
	u32 evictions = 0; // by nfsd, of connections that it does not trust
	u32 connects = 0;
	u32 rpcs_ended = 0;
	u32 complaints = 0; // about connections, in the kernel log

	// What has happened decides what is excused.
	bool disturbed = false;	     // a soft RPC may fail, and a connection may break
	bool keys_withdrawn = false; // a Call was cancelled, so its chunks may be gone
	bool silent_loss = false;    // only a timeout can tell that something is missing
};

extern World world;

// Sets the sysctls anew. Each takes effect at the next mount, connect or accept.
void vary_settings();

inline Host &this_host()
{
	return world.hosts[current().side];
}

// The module's own ConnectionState.
enum State : u8 {
	idle,
	resolving_address,
	resolving_route,
	connecting,
	accepting,
	established,
	closing,
	state_count,
};

State state_of(const void *connection);
bool is_part_of(const void *connection, const void *member);

// The faults that lie in wait inside a shim.
enum class Trap : u8 {
	allocation,
	mapping,
	assignment,
	creation,
	post_send,
	post_receive,
	set_error,
	cm_call,
	cm_silence,
	late_completion,
};

bool springs(Trap trap);

} // namespace sim
