// SPDX-License-Identifier: GPL-2.0-only
// The RDMA devices, their objects, and the reliable connections between them.
#pragma once

#include <optional>

#include "cm.hpp"
#include "memory.hpp"

namespace sim {

// Of enum ib_wc_status.
enum Status : u32 {
	local_length_error = 1,
	remote_access_error = 10,
	retries_exceeded = 12,
	not_ready_retries_exceeded = 13,
};

inline constexpr u8 endless_retries = 7; // as the count for a peer without Receives

struct Packet {
	shim_opcode opcode{};
	u32 key = 0; // to access, or to invalidate
	u64 address = 0;
	Bytes bytes; // a Read brings the room for its response
};

enum class Ack : u8 { done, silence, not_ready, refused };

// One end of a connection: a queue pair, or a scripted peer.
class Endpoint {
public:
	virtual ~Endpoint() = default;

	Ack transmit(Packet &packet)
	{
		return id->link->cuts == 0 && !id->link->loses_data && peer && peer->connected &&
				       !peer->broken
			       ? peer->receive(packet)
			       : Ack::silence;
	}

	virtual Ack receive(Packet &packet) = 0;
	virtual void stop() { broken = true; }

	rdma_cm_id *id = nullptr;
	Endpoint *peer = nullptr;
	bool connected = false;
	bool broken = false;
};

struct WorkRequest {
	u64 number = 0;
	shim_send_wr request{};
	std::vector<shim_sge> sges;
	Extents lent;
	Bytes response;
	Time acknowledged = 0;
	u32 status = SHIM_WC_SUCCESS;
};

// An entry stays taken until a completion at or after it has been polled.
struct WorkQueue {
	WorkRequest &at(u64 number) { return entries[number - reclaimed]; }
	u64 posted() const { return reclaimed + entries.size(); }

	ib_cq *cq = nullptr;
	std::deque<WorkRequest> entries;
	u64 reclaimed = 0;
	u64 completed = 0;
	u64 executed = 0;
};

// Calls an event handler as an interrupt would, unless its object is gone by then.
void interrupt(ib_cq &cq, std::function<void()> handler);
void raise_queue_event(ib_qp &qp, u32 type);
void add_completion(ib_qp &qp, WorkQueue &queue, u64 number, shim_wc completion);
// Frees the entries before this one.
void reclaim(ib_qp &qp, WorkQueue &queue, u64 end);
// The oldest request of either queue completes with this status, and all others are flushed.
void break_queue_pair(ib_qp &qp, u32 status = SHIM_WC_FLUSHED);

// The memory behind a key, if the access is allowed.
std::optional<Extents> translate(ib_pd &pd, u32 key, shim_dma_extent range, u32 access);
void prepare_registration(ib_pd &pd, const shim_send_wr &request);
void register_region(const shim_send_wr &request);
// A completion after the registration has been polled, or the queue pair is gone.
void forget_registration(ib_pd &pd, const shim_send_wr &request);
bool invalidate(ib_pd &pd, u32 key);
// Without a queue pair, no key can be used.
void disarm_regions(ib_pd &pd);

// The step of a verb that creates an object. Returns false if that is to fail.
bool may_create(const char *shim = __builtin_FUNCTION());

} // namespace sim

struct ib_device {
	void add_object()
	{
		REQUIRE(!gone, "use of a device that has been removed");
		objects++;
	}

	sim::Profile profile{};
	u32 objects = 0;
	std::vector<u32> vectors; // of each completion queue that it has made
	bool gone = false;
};

struct ib_pd {
	ib_device *device = nullptr;
	u32 local_key = 0;
	u32 users = 0;
	std::vector<ib_mr *> regions; // by the index in their keys
};

struct ib_cq {
	struct Entry {
		shim_wc completion;
		sim::WorkQueue *queue;
		u64 number;
	};

	ib_device *device = nullptr;
	rpcrdma_connection *connection = nullptr;
	sim::Side side{};
	u32 capacity = 0;
	std::deque<Entry> entries;
	u32 users = 0;
	u32 handlers = 0;
	bool armed = false;
	bool broken = false;
	bool destroyed = false;
};

struct ib_qp final : sim::Endpoint {
	sim::Ack receive(sim::Packet &packet) override;
	void stop() override;

	ib_pd *pd = nullptr;
	shim_qp_shape shape{};
	sim::WorkQueue sends;
	sim::WorkQueue receives;
	std::deque<sim::WorkRequest> late_reads;
	u32 first_error = SHIM_WC_FLUSHED;
	u64 bytes = 0;		  // of a server's
	u64 replies = 0;	  // that a server has posted
	u64 callback_replies = 0; // that it has received from a client of ours
	sim::Time destroyed_at = 0;
	bool flushes_late = true;
	bool has_fibre = false;
	bool heard = false;
	bool post_failed = false;
	bool destroyed = false;
};
