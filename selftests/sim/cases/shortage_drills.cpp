// SPDX-License-Identifier: GPL-2.0-only
// Hosts that are short of memory, threads, bounce buffers or room for connections.
#include "crowd.hpp"
#include "rig.hpp"

namespace sim {
namespace {

void offer_write(Peer &peer, u32 length, Exchange &exchange = accepted_exchange())
{
	Frame frame = {.xid = exchange.xid};

	exchange.call.add_item(length);
	exchange.service_time = 20 * ms;
	for (const Segment &segment : peer.expose(
		     slice(exchange.call.bytes, exchange.call.items[0].offset, length), false, 1))
		frame.reads.push_back({exchange.call.items[0].offset, segment});
	frame.payload = without(exchange.call, exchange.call.items);
	peer.send(frame);
}

void write_flood()
{
	constexpr u32 writes = 4;
	constexpr u64 per_connection = u64(64) * KiB; // of buffers
	const u64 budget = read_budget("transfers", "limit");
	std::vector<Peer *> peers(12);
	const auto answered = [&] {
		return std::ranges::all_of(peers,
					   [](Peer *peer) { return peer->inbox.size() == writes; });
	};

	start_nfsd(2);
	std::ranges::generate(peers, [] { return &connect_peer(); });
	sleep(100 * ms);

	const u64 idle = bytes_in_use() - read_budget("credits", "used");
	for (u32 count = 0; count < writes; count++) {
		for (Peer *peer : peers)
			offer_write(*peer, 256 * KiB);
	}
	for (const Time start = now(); !answered(); sleep(1 * ms)) {
		REQUIRE(bytes_in_use() <= idle + read_budget("credits", "used") + budget +
						  peers.size() * per_connection,
			"a flood of WRITEs takes %llu KiB", (bytes_in_use() - idle) / KiB);
		REQUIRE(now() - start < 800 * ms, "WRITEs fall behind the disk");
	}
	sleep(5 * second);
	REQUIRE(bytes_in_use() <= idle + read_budget("credits", "used") + 64 * u64(KiB),
		"the memory of a flood does not come back");
}

// Its WRITEs would fill the budget.
void slow_client()
{
	Adapter &server = world.adapters[server_side];

	// A narrowed queue may not hold them all.
	while (server.profile.has(narrowed))
		swap_device(server, pick_profile(server_side, server.profile.limits.iwarp));
	start_nfsd();
	Peer &slow = connect_peer();
	Peer &other = connect_peer();

	slow.withholds_data = true;
	for (u32 count = 0; count < 8; count++)
		offer_write(slow, 256 * KiB);
	sleep(50 * ms);
	offer_write(other, 256 * KiB);
	REQUIRE(wait_for(200 * ms, [&] { return !other.inbox.empty(); }),
		"one slow client holds up the WRITEs of another");
}

// A small Call passes WRITEs that wait, unless GSS would then drop those.
void small_call_behind_writes()
{
	const bool has_gss = one_in(2);
	Exchange &small = accepted_exchange();

	start_nfsd();
	Peer &peer = connect_peer();

	set_word(small.call.bytes, 24, has_gss ? 6 : 1);
	peer.withholds_data = true;
	for (u32 count = 0; count < 4; count++)
		offer_write(peer, 256 * KiB);
	peer.send(short_call(small));
	sleep(100 * ms);
	REQUIRE((small.times_run == 0) == has_gss,
		"a small Call behind WRITEs takes the wrong turn");
}

// They ping long before their first real Calls.
void storm_of_clients()
{
	u32 served = 0;
	constexpr u32 clients = 80;
	const Time silence = one_of({200 * ms, 7 * second});

	rpcrdma_settings.server_credits.value = rpcrdma_settings.server_credits.min;
	set_ample_budget();
	start_nfsd();
	for (u32 count = 0; count < clients; count++) {
		spawn("client", scripted_side, [&] {
			Peer &peer = connect_peer();
			const Exchange &exchange = accepted_exchange();

			peer.send(short_call(new_exchange(24, 24))); // which nfsd does not accept
			sleep(silence);
			peer.send(short_call(exchange));
			REQUIRE(wait_for(1 * second, [&] { return peer.inbox.size() == 2; }),
				"a client of a storm is not served");
			served++;
		});
	}
	wait([&] { return served == clients; });
	REQUIRE(world.evictions == 0, "nfsd evicts %u connections", world.evictions);
}

void fragmented_hosts(Rig &rig)
{
	for (const Side side : {client_side, server_side}) {
		world.hosts[side].fragmented = true;
		world.hosts[side].slow_reclaim = one_in(2);
	}
	rig.start();
	REQUIRE(rig.ping() == 0, "the first RPC fails");
	world.hosts[client_side].slow_reclaim = world.hosts[server_side].slow_reclaim = false;
	rig.start_rpcs(8);
	rig.finish_within(500 * ms, "RPCs between fragmented hosts");
	REQUIRE(rig.attempts() == 1 && world.complaints == 0, "a fragmented host cannot connect");
}

void grant_beyond_memory(Rig &rig)
{
	shim_settings &settings = rpcrdma_settings;

	world.hosts[server_side].ram = u64(256) * MiB;
	set_ample_budget();
	settings.server_credits.value = settings.server_credits.max;
	settings.server_message_size.value = settings.server_message_size.max;
	rig.start_warm();
	for (const rdma_cm_id *id : world.ids)
		REQUIRE(id->side != server_side || !id->qp ||
				id->qp->shape.receive_depth * 64 * KiB <= 3 * MiB,
			"one connection may post %u Receives", id->qp->shape.receive_depth);
}

// The server has room for one large transfer at a time, and now and then another user takes that.
void few_bounce_buffers(Rig &rig)
{
	constexpr u32 length = 200 * KiB;
	Host &server = world.hosts[server_side];

	server.mappable = length + 16 * KiB;
	rig.start_warm();

	const u64 elsewhere = one_in(4) ? 0 : length;
	server.mappable -= elsewhere;
	for (u32 count = 0; count < 8; count++) {
		Exchange &exchange = rig.start_rpc(Shape::small);

		(one_in(4) ? exchange.call : exchange.reply).add_item(length);
	}
	sleep(below(2 * second));
	server.mappable += elsewhere;
	rig.finish_within(500 * ms, "transfers that wait for bounce buffers");
	REQUIRE(rig.attempts() == 1, "a lack of bounce buffers breaks the connection");
}

// sunrpc closes on a work queue that all mounts share, and whose one rescuer must not be kept.
void no_thread_can_start(Rig &rig)
{
	Host &client = world.hosts[client_side];

	rig.start_warm();
	world.disturbed = true;
	rig.start_rpc();
	sleep(skewed(1 * ms));
	client.lacks_threads = true;
	rig.xprt->force_disconnect();
	REQUIRE(wait_for(1 * second, [&] { return !rig.xprt->connected; }),
		"closing waits for a new thread");
	client.lacks_threads = false;
	rig.finish_within(1 * second, "the RPCs after a lack of threads");
}

} // namespace

void shortage_drill()
{
	if (one_in(12))
		return with_scripted_clients(storm_of_clients);
	if (one_in(4)) {
		set_tiny_budget(12);
		rpcrdma_settings.server_credits.value = 8;
		rpcrdma_settings.server_message_size.value = 4 * KiB;
		return with_scripted_clients(
			one_of({write_flood, slow_client, small_call_behind_writes}));
	}

	Rig rig;
	one_of({fragmented_hosts, grant_beyond_memory, few_bounce_buffers, no_thread_can_start})(
		rig);
}

} // namespace sim
