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
	bool merges_pages = false; // as an IOMMU does
	u32 real_send_depth = ~0U; // deeper queues fail, although the limits allow them
	bool is_narrowed = false;
};

struct Host {
	Profile profile{};
	ib_device *device = nullptr;
	u32 out_of_memory = 0;
};

struct World {
	Host hosts[side_count];
	std::vector<rdma_cm_id *> ids; // not yet destroyed, oldest first
	rdma_cm_id *listener = nullptr;
	bool private_data = true;
	u32 blackouts = 0;
	u32 freezes = 0; // of the file system under nfsd

	std::vector<Time> dials; // when the client began each attempt to connect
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
