// SPDX-License-Identifier: GPL-2.0-only
// The connection manager's ids, and what they tell of the module's connections.
#pragma once

#include "world.hpp"

// Each mount has a struct net of its own, by which an id knows whose it is. All share one journal,
// and one table of paths.
struct net {
	u32 port = ++sim::world.mounts;	 // that its connections come from
	std::vector<sim::Time> attempts; // when each began
	std::vector<sim::Time> knocks;
	ib_qp *queue_pair = nullptr; // the latest
	u32 connects = 0;
	bool server_has_announced = false; // when it last connected
};

namespace sim {

class Endpoint;

// The module's ConnectionState, as connection_state.cpp infers it.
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

using CmHandler = std::function<int(rdma_cm_id *, const shim_cm_event &)>;

rdma_cm_id &create_id(CmHandler handler);
// Runs the handler, as soon as its mutex is free, unless the id is past hearing by then.
void deliver(rdma_cm_id &id, const shim_cm_event &event, const std::function<void()> &before = {});
rdma_cm_id *listener_at(const Adapter &adapter);

void note_queued_work(const void *work, const char *name);
void note_cm_event(rdma_cm_id &id, u32 type);
void note_queue_event(rdma_cm_id &id, u32 type);
// Of the connection whose work item is running, or else of the newest on this host.
State state_of_caller();

} // namespace sim

struct rdma_cm_id {
	enum Stage : u8 {
		fresh,
		addressed,
		routed,
		handshake,
		connected,
		ended,
		removed,
		destroyed
	};

	sim::Side side{};
	sim::CmHandler handler;
	const sim::Context *handler_owner = nullptr;
	rpcrdma_connection *connection = nullptr; // the module's
	sim::State state = sim::idle;		  // of that connection
	Stage stage = fresh;
	net *mount = nullptr; // at either end; NULL if the client is scripted
	sim::Link *link = nullptr;
	u32 address = 0; // its own
	ib_device *device = nullptr;
	ib_qp *qp = nullptr;
	sim::Endpoint *endpoint = nullptr;
	rdma_cm_id *peer = nullptr;
	shim_cm_parameters parameters{}; // as this side gave them
	bool is_knock = false;
	bool listens = false;
	bool said_goodbye = false;
	bool is_patient = false; // the client has no reason to know that the server is Linux
};
