// SPDX-License-Identifier: GPL-2.0-only
// The hosts of one seed, the adapters and links between them, and what has happened to them.
#pragma once

#include <deque>
#include <map>
#include <rpcrdma/shim/cm.h>
#include <set>
#include <string>

#include "engine/fibre.hpp"

namespace sim {

// profiles.cpp says which drivers have which.
enum Quirk : u32 {
	fenced_invalidation = 1 << 0, // waits for all earlier work on the Send Queue
	overtakes_reads = 1 << 1,     // later requests may complete before a Read does
	first_packet_event = 1 << 2,
	reads_first_sge_if_any = 1 << 3,
	reads_first_sge_always = 1 << 4,
	needs_sge_for_empty_write = 1 << 5,
	keeps_regions_until_polled = 1 << 6,
	reserves_an_id = 1 << 7,
	assigns_nothing_on_failure = 1 << 8,
	refuses_invalidation = 1 << 9,
	writes_outlive_keys = 1 << 10,
	flushes_nothing_late = 1 << 11,
	refuses_empty_writes = 1 << 12,
	bounces = 1 << 13,	// through swiotlb
	merges_pages = 1 << 14, // as an IOMMU does
	narrowed = 1 << 15,	// to limits below those of any real device
};

struct Profile {
	bool has(Quirk quirk) const { return (quirks & quirk) != 0; }

	const char *name;
	shim_device_limits limits;
	u32 quirks;
	u32 real_send_depth = ~0U; // deeper queues fail, although the limits allow them
};

extern const Profile hns;
Profile pick_profile(Side side, bool iwarp);

struct Host {
	u32 out_of_memory = 0;
	u64 ram = u64(4096) * MiB;
	bool fragmented = false;    // adjacent pages take compaction
	bool slow_reclaim = false;  // one round of it frees nothing
	bool lacks_threads = false; // only work queues with a rescuer run
	u32 control_slots = ~0U;    // how many more items of the control queue can run
	u64 mappable = ~0ULL;	    // bytes of scattered memory that can still be mapped
	bool has_failed_to_map = false;
};

// It keeps its address and its links while its ib_device comes and goes.
struct Adapter {
	Side side;
	u32 address; // 0 is the wildcard
	Profile profile;
	ib_device *device = nullptr;
};

// A way from a client's address to a server's. Both ends are iWARP, or neither.
struct Link {
	Adapter &client;
	Adapter &server;
	u32 cuts = 0;		 // every packet is lost
	bool loses_data = false; // but no handshake
	u32 mtu = 4096;
};

struct World {
	Host hosts[side_count];
	std::deque<Adapter> adapters; // the first of each host is at the index of its Side
	std::deque<Link> links;
	std::vector<rdma_cm_id *> ids;			       // not yet destroyed, oldest first
	std::map<const void *, rdma_cm_id *> id_of_allocation; // that holds its connection
	std::set<const void *> clients; // the allocations of the module's transports
	bool has_dead_ports = false;	// at the client's end of a link that is cut
	bool private_data = true;
	bool has_tiny_budget = false;
	Time firmware_time = 0; // for each queue pair of the server, one at a time
	Time firmware_busy_until = 0;
	u32 freezes = 0; // of the file system under nfsd
	u32 pauses = 0;	 // of the server, which then does not accept

	u32 mounts = 0;
	u32 withdrawn_requests = 0;
	u32 evictions = 0; // by nfsd, of connections that it does not trust
	u32 rpcs_ended = 0;
	u32 resends = 0;
	Time shortest_hold = never; // that any table has allowed
	u64 work_items_run = 0;
	// All that the server's module holds: memory, nfsd's pages, and the device's queues.
	u64 server_bytes = 0;
	u32 complaints = 0; // about connections, in the kernel log

	// What has happened decides what is excused.
	bool disturbed = false;	     // a soft RPC may fail, and a connection may break
	bool keys_withdrawn = false; // a Call was cancelled, so its chunks may be gone
	bool silent_loss = false;    // only a timeout can tell that something is missing
};

inline World world;

inline Host &this_host()
{
	return world.hosts[current().side];
}

Adapter &add_adapter(Side side, bool iwarp);
Link &route(Side from, u64 address, u64 source = 0);
void plug_device(Adapter &adapter);
// Returns once the module has let go of it.
void unplug_device(Adapter &adapter);

void open_journal();
// Fails unless an event gives this cause, by its name, within a second.
void expect_cause(const char *name);
// What the files in /proc say.
u32 count_records();
u64 read_budget(const std::string &share, const std::string &key);
// The lines of one of these files: connections, peers, events or paths.
using Fields = std::map<std::string, std::string>;
std::vector<Fields> read_file(const std::string &name);
int close_connection(u32 id);
// Fails unless every record has been closed.
void close_journal();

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
// The step of a shim that allocates.
bool allocation_fails(Trap trap = Trap::allocation, const char *shim = __builtin_FUNCTION());

// The step of a shim that takes an rpc_xprt or an svc_xprt.
template <class Transport>
Transport &enter(Transport *xprt, const char *shim = __builtin_FUNCTION())
{
	process_context(shim);
	REQUIRE(!xprt->freed, "%s() on a transport that has been freed", shim);
	return *xprt;
}

} // namespace sim
