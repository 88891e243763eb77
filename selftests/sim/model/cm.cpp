// SPDX-License-Identifier: GPL-2.0-only
// The connection manager, after drivers/infiniband/core/cma.c.
#include "verbs.hpp"

using namespace sim;

namespace {

using Id = rdma_cm_id;

constexpr Time resend_interval = 4295 * ms; // CMA_CM_RESPONSE_TIMEOUT
constexpr u32 max_resends = 15;		    // CMA_MAX_CM_RETRIES
constexpr int no_listener = 8;		    // IB_CM_REJ_INVALID_SERVICE_ID
constexpr int refused_by_peer = 28;	    // IB_CM_REJ_CONSUMER_DEFINED
// IB_CM_REQ_PRIVATE_DATA_SIZE less cma.c's header, and IB_CM_REP_PRIVATE_DATA_SIZE.
constexpr u32 request_data_size = 56;
constexpr u32 reply_data_size = 196;

bool is_iwarp(const Id &id)
{
	return id.link->server.profile.limits.iwarp;
}

void lock_handler(Id &id)
{
	REQUIRE(id.handler_owner != &current(), "a handler waits for its own mutex");
	wait([&] { return !id.handler_owner; });
	id.handler_owner = &current();
}

// The common start of the calls that an id takes only in one stage.
int enter_stage(Id &id, Id::Stage stage, const char *shim = __builtin_FUNCTION())
{
	might_sleep(shim);
	REQUIRE(id.handler_owner != &current(), "%s() from the id's own handler", shim);
	REQUIRE(id.stage != Id::destroyed && id.stage >= stage, "%s() out of turn", shim);
	if (id.stage != stage)
		return -EINVAL;
	return springs(Trap::cm_call) ? -ENOMEM : 0;
}

// Acts after a while, unless the id has moved on to another stage.
void later(Id &id, Time delay, std::function<void()> action)
{
	spawn("cm", id.side, [&id, stage = id.stage, delay, action = std::move(action)] {
		if (!wait_for(delay, [&] { return id.stage != stage; }))
			action();
	});
}

Time latency()
{
	return 1 * us + skewed(400 * us);
}

// A step of the handshake. It is lost while the link is cut, and sent again.
void send_step(Id &to, Time delay, const std::function<void()> &action)
{
	later(to, delay, [&to, action] {
		if (to.link->cuts == 0)
			action();
		else
			send_step(to, resend_interval, action);
	});
}

// What the peer hears of our parameters. InfiniBand pads the private data with zeroes.
struct Offer {
	Offer(const Id &from, const shim_cm_parameters &given, u32 padded_size) : theirs(given)
	{
		if (world.private_data && given.private_data)
			data.assign(given.private_data,
				    given.private_data + given.private_data_length);
		if (!is_iwarp(from))
			data.resize(padded_size);
	}

	shim_cm_event event(u32 type) const
	{
		return {type,
			0,
			{data.empty() ? nullptr : data.data(), u8(data.size()),
			 theirs.outgoing_reads, theirs.incoming_reads}};
	}

	shim_cm_parameters theirs;
	Bytes data;
};

void hear_goodbye(Id &id, int reason)
{
	if (id.stage == Id::handshake)
		deliver(id, {.type = SHIM_CM_REJECTED,
			     .status = is_iwarp(id) ? -ECONNREFUSED : reason});
	else if (id.stage == Id::connected)
		deliver(id, {.type = SHIM_CM_DISCONNECTED});
}

// A destroyed id resends nothing, so over a cut link the peer never hears of it.
void say_goodbye(Id &id)
{
	Id *peer = id.peer;

	if (id.endpoint)
		id.endpoint->stop();
	if (!peer || id.said_goodbye || id.link->cuts != 0)
		return;
	id.said_goodbye = true;
	spawn("cm", peer->side, [peer] {
		sleep(latency());
		hear_goodbye(*peer, refused_by_peer);
	});
}

void forget(Id &id)
{
	id.stage = Id::destroyed;
	id.handler_owner = nullptr;
	std::erase(world.ids, &id);
	world.id_of_allocation.erase(allocation_start(id.connection));

	say_goodbye(id);
}

// cma_ib_req_handler(): the new id starts with the listener's handler, and both mutexes are held.
void hear_request(Id &caller, const Offer &offer)
{
	const Adapter &adapter = caller.link->server;
	Id *listener = listener_at(adapter);
	ib_device *device = adapter.device;

	if (!listener || !device)
		return hear_goodbye(caller, no_listener);

	lock_handler(*listener);
	if (listener->stage >= Id::removed || adapter.device != device ||
	    caller.stage != Id::handshake) {
		listener->handler_owner = nullptr;
		return hear_goodbye(caller, no_listener);
	}
	current().side = listener->side;

	Id &id = create_id(listener->handler);
	id.stage = Id::handshake;
	id.mount = caller.mount;
	id.link = caller.link;
	id.address = adapter.address;
	id.device = device;
	id.peer = &caller;
	id.handler_owner = &current();
	caller.peer = &id;
	if (listener->handler(&id, offer.event(SHIM_CM_CONNECT_REQUEST)) != 0) {
		REQUIRE(!id.connection, "a connect request is both adopted and refused");
		forget(id);
	}
	id.handler_owner = listener->handler_owner = nullptr;
}

// A request that is lost, or finds no device, is sent again until cm_process_send_error().
void send_request(Id &caller, const Offer &offer, Time delay, u32 resends)
{
	later(caller, delay, [&caller, offer, resends] {
		const Link &link = *caller.link;

		if (resends > max_resends)
			deliver(caller, {.type = SHIM_CM_UNREACHABLE, .status = -ETIMEDOUT});
		else if (link.cuts != 0 || (!link.server.device && !is_iwarp(caller)) ||
			 springs(Trap::cm_silence))
			send_request(caller, offer, resend_interval, resends + 1);
		else
			hear_request(caller, offer);
	});
}

// cm_dup_rep_handler() repeats a lost confirmation when the acceptance is resent. If all are lost,
// the client has a connection on which nothing is ever answered.
void confirm(Id &peer, Time delay)
{
	send_step(peer, delay, [&peer] {
		if (!springs(Trap::cm_silence))
			deliver(peer, {.type = SHIM_CM_ESTABLISHED});
		else if (one_in(4))
			world.silent_loss = true;
		else
			confirm(peer, resend_interval);
	});
}

// cma_rep_recv() readies the queue pair and confirms, before the event.
void hear_acceptance(Id &id, const Offer &offer)
{
	deliver(id, offer.event(SHIM_CM_ESTABLISHED), [&id, &offer] {
		Id &peer = *id.peer;

		if (id.mount)
			id.mount->server_has_announced =
				offer.data.size() > 4 && offer.data[4] == 1;
		id.endpoint->connected = true;
		if (peer.stage == Id::handshake)
			confirm(peer, one_in(8) ? 5 * ms : latency());
	});
}

void take_parameters(Id &id, const shim_cm_parameters &parameters)
{
	const shim_device_limits &limits = id.device->profile.limits;

	REQUIRE(parameters.incoming_reads <= limits.max_incoming_reads &&
			parameters.outgoing_reads <= limits.max_outgoing_reads,
		"more Reads in flight than the device allows");
	id.parameters = parameters;
}

// It belongs to no transport.
bool is_knock(const rpcrdma_connection *connection)
{
	return !world.clients.contains(allocation_start(connection));
}

int resolve(Id &id, Id::Stage stage, std::function<void()> answer,
	    const char *shim = __builtin_FUNCTION())
{
	const int error = enter_stage(id, stage, shim);

	if (error == 0 && !springs(Trap::cm_silence))
		later(id, latency(), std::move(answer));
	return error;
}

} // namespace

rdma_cm_id &sim::create_id(CmHandler handler)
{
	Id &id = keep<Id>();

	id.side = current().side;
	id.handler = std::move(handler);
	world.ids.push_back(&id);
	return id;
}

// cma_ib_handler() and cma_iw_handler(). Only on iWARP does a disconnect break the queue pair.
void sim::deliver(Id &id, const shim_cm_event &event, const std::function<void()> &before)
{
	lock_handler(id);
	const bool is_success = event.type == SHIM_CM_ESTABLISHED;

	if (id.stage < Id::removed && (!is_success || id.stage == Id::handshake)) {
		trace("event %u, status %d", event.type, event.status);
		if (before)
			before();
		if (is_success)
			id.stage = Id::connected;
		if (event.type == SHIM_CM_REJECTED || event.type == SHIM_CM_DISCONNECTED) {
			id.stage = Id::ended;
			if (id.endpoint && (event.type == SHIM_CM_REJECTED || is_iwarp(id)))
				id.endpoint->stop();
		}
		if (event.type == SHIM_CM_DEVICE_REMOVAL)
			id.stage = Id::removed;
		REQUIRE(id.handler(&id, event) == 0, "a handler has its id destroyed");
		note_cm_event(id, event.type);
	}
	id.handler_owner = nullptr;
}

// cma_find_listener()
Id *sim::listener_at(const Adapter &adapter)
{
	for (Id *id : world.ids) {
		if (id->listens && id->side == adapter.side &&
		    (id->address == 0 || id->address == adapter.address))
			return id;
	}
	return nullptr;
}

void shim_cm_adopt(Id *id, rpcrdma_connection *connection)
{
	id->connection = connection;
	world.id_of_allocation[allocation_start(connection)] = id;
	id->handler = [connection](Id *, const shim_cm_event &event) {
		rpcrdma_connection_event(connection, &event);
		return 0;
	};
}

int shim_cm_create(net *net, rpcrdma_connection *connection, Id **id)
{
	std::vector<Time> &attempts = is_knock(connection) ? net->knocks : net->attempts;

	might_sleep();
	attempts.push_back(now());
	REQUIRE(attempts.size() <= 5 || now() - attempts[attempts.size() - 6] > 1 * second ||
			is_knock(connection),
		"more than 5 attempts to connect in a second");

	Id &created = create_id({});
	created.mount = net;
	created.is_knock = is_knock(connection);
	created.state = resolving_address;
	created.is_patient = net->connects == 0 || !net->server_has_announced;
	shim_cm_adopt(&created, connection);
	if (springs(Trap::cm_call) || this_host().out_of_memory) {
		forget(created);
		return -ENOMEM;
	}
	*id = &created;
	return 0;
}

int shim_cm_create_listener(net *, rpcrdma_listener *listener, Id **id)
{
	if (allocation_fails())
		return -ENOMEM;
	*id = &create_id([listener](Id *from, const shim_cm_event &event) {
		return rpcrdma_listener_event(listener, from, &event);
	});
	return 0;
}

void shim_cm_destroy(Id *id)
{
	might_sleep();
	// cm_destroy_id() waits for its last message, which a dead port does not send.
	if (world.has_dead_ports && id->side == client_side && id->link &&
	    id->stage >= Id::handshake)
		wait_for(10 * second,
			 [id] { return id->link->cuts == 0 || id->stage == Id::removed; });
	lock_handler(*id);
	REQUIRE(id->stage != Id::destroyed && !id->qp, "an id is destroyed out of turn");
	REQUIRE(!id->connection || id->state == closing, "an id is destroyed without a teardown");
	forget(*id);
	step();
}

void shim_cm_disown(Id *id)
{
	might_sleep();
	lock_handler(*id);
	REQUIRE(id->state == closing, "an id is disowned without a teardown");
	world.id_of_allocation.erase(allocation_start(std::exchange(id->connection, nullptr)));
	id->handler = [](Id *, const shim_cm_event &) { return 0; };
	id->handler_owner = nullptr;
}

void shim_cm_set_traffic_class(Id *id, u8 traffic_class)
{
	REQUIRE(id->stage == Id::fresh && traffic_class != 0, "a traffic class out of turn");
}

// rdma_bind_addr() ties a listener to a device only if it names an address.
int shim_cm_listen(Id *id, const shim_address *address, u32)
{
	might_sleep();
	id->address = u32(address->words[0]);
	for (const Adapter &adapter : world.adapters) {
		if (adapter.side != id->side ||
		    (id->address != 0 && id->address != adapter.address))
			continue;
		if (listener_at(adapter))
			return -EADDRINUSE;
		id->device = id->address != 0 ? adapter.device : nullptr;
	}
	id->listens = id->address == 0 || id->device;
	return id->listens ? 0 : -ENODEV;
}

// addr_handler() binds the id to the device at this end of the route.
int shim_cm_resolve_address(Id *id, const shim_address *local, const shim_address *peer, u32)
{
	id->link = &route(id->side, peer->words[0], local->words[0]);
	// cma_acquire_dev_by_src_ip()
	if (local->words[0] != 0 && !id->link->client.device)
		return enter_stage(*id, Id::fresh) ?: -ENODEV;
	return resolve(*id, Id::fresh, [id] {
		id->address = id->link->client.address;
		id->device = id->link->client.device;
		id->stage = Id::addressed;
		if (id->device)
			deliver(*id, {.type = SHIM_CM_ADDRESS_RESOLVED});
		else
			deliver(*id, {.type = SHIM_CM_ADDRESS_ERROR, .status = -ENODEV});
	});
}

int shim_cm_resolve_route(Id *id, u32)
{
	return resolve(*id, Id::addressed, [id] {
		id->stage = Id::routed;
		deliver(*id, {.type = SHIM_CM_ROUTE_RESOLVED});
	});
}

int shim_cm_connect(Id *id, const shim_cm_parameters *parameters)
{
	if (const int error = enter_stage(*id, Id::routed))
		return error;
	take_parameters(*id, *parameters);
	id->stage = Id::handshake;
	send_request(*id, Offer(*id, *parameters, request_data_size), latency(), 0);
	return 0;
}

// The caller's retry count holds for both ends: cm_req_handler().
int shim_cm_accept(Id *id, const shim_cm_parameters *parameters)
{
	Id &caller = *id->peer;

	might_sleep();
	wait([&] { return !id->handler_owner && world.pauses == 0; });
	world.withdrawn_requests += caller.stage == Id::destroyed ? 1 : 0;
	if (const int error = enter_stage(*id, Id::handshake)) {
		say_goodbye(*id);
		return error;
	}
	take_parameters(*id, *parameters);
	REQUIRE(parameters->outgoing_reads <= caller.parameters.incoming_reads,
		"more Reads in flight than the peer allows");
	id->parameters.retries = caller.parameters.retries;
	id->endpoint->connected = true;
	id->endpoint->peer = caller.endpoint;
	if (caller.stage != Id::handshake || !caller.endpoint)
		return 0;
	caller.endpoint->peer = id->endpoint;
	send_step(caller, latency(), [&caller, offer = Offer(*id, *parameters, reply_data_size)] {
		hear_acceptance(caller, offer);
	});
	return 0;
}

int shim_cm_accept_with_class(Id *id, const shim_cm_parameters *parameters, u8)
{
	REQUIRE(!is_iwarp(*id), "an iWARP queue pair has no address vector");
	return shim_cm_accept(id, parameters);
}

// rdma_disconnect(). The peer's answer brings an event, unless the id is gone by then.
void shim_cm_disconnect(Id *id)
{
	might_sleep();
	REQUIRE(id->stage != Id::destroyed, "use of a destroyed id");
	say_goodbye(*id);
	later(*id, 2 * latency(), [id] { hear_goodbye(*id, 0); });
}

// cm_establish()
void shim_cm_notify_first_packet(Id *id)
{
	step();
	REQUIRE(id->stage != Id::destroyed, "use of a destroyed id");
	later(*id, 0, [id] { deliver(*id, {.type = SHIM_CM_ESTABLISHED}); });
}

ib_device *shim_cm_device(const Id *id)
{
	REQUIRE(id->device, "the id is bound to no device");
	return id->device;
}

const char *shim_cm_device_name(const Id *id)
{
	REQUIRE(id->stage != Id::destroyed, "use of a destroyed id");
	return id->device ? id->device->profile.name : nullptr;
}

void shim_cm_device_limits(const Id *id, shim_device_limits *limits)
{
	*limits = shim_cm_device(id)->profile.limits;
}

shim_mtus shim_cm_mtus(const Id *id)
{
	REQUIRE(id->device, "the id is bound to no device");
	return {4096, id->link->mtu};
}

shim_address shim_cm_local_address(const Id *id)
{
	return {{id->address}};
}

shim_address shim_cm_peer_address(const Id *id)
{
	return {{id->peer->address, id->mount && !id->peer->is_knock ? id->mount->port : 0}};
}
