// SPDX-License-Identifier: GPL-2.0-only
// The promises about recovery, each measured in simulated time with nothing else going wrong.
#include "rig.hpp"

namespace sim {
namespace {

bool has_connection(Side side)
{
	return std::ranges::any_of(world.ids, [side](const rdma_cm_id *id) {
		return id->side == side && id->connection && id->stage == rdma_cm_id::connected;
	});
}

void expect_reconnect(Rig &rig, Time limit, const char *what)
{
	const u32 before = rig.network.connects;

	REQUIRE(wait_for(limit, [&] { return rig.network.connects != before; }),
		"no reconnect within %llu ms of %s", limit / ms, what);
	rig.finish_within(1 * second, what);
}

void start_rpcs(Rig &rig)
{
	rig.start_rpcs(between(1, 6));
	sleep(skewed(1 * ms));
}

void short_outage(Rig &rig)
{
	start_rpcs(rig);
	stop_nfsd();
	rig.start_rpc();
	sleep(one_in(4) ? 15 * second : skewed(15 * second));
	start_nfsd();
	expect_reconnect(rig, 500 * ms, "the server listening again");
}

void long_outage(Rig &rig)
{
	stop_nfsd();
	rig.start_rpc();
	sleep(25 * second);

	const size_t before = rig.attempts();
	sleep(30 * second);
	REQUIRE(rig.attempts() - before <= 11, "no backing off in a long outage");
	start_nfsd();
	expect_reconnect(rig, 3500 * ms, "the end of a long outage");
}

void nobody_listens(Rig &rig)
{
	stop_nfsd();
	REQUIRE(wait_for(1 * second, [&] { return !rig.xprt->connected; }), "a close goes unheard");

	const Time start = now();
	REQUIRE(rig.ping() == -ECONNREFUSED && now() - start < 1 * second,
		"a mount without a listener is not refused at once");
	start_nfsd();
}

// iWARP leaves a dead peer to TCP.
void vanished_peers(Rig &rig)
{
	if (rig.link.client.profile.limits.iwarp)
		return;
	world.freezes++;
	start_rpcs(rig);
	sleep(100 * ms + skewed(5 * second));
	rig.link.cuts++;
	world.freezes--;

	const Time start = now();
	REQUIRE(wait_for(10 * second, [&] { return !rig.xprt->connected; }),
		"a vanished server goes unnoticed for 10 s");
	REQUIRE(wait_until(start + 120 * second, [] { return !has_connection(server_side); }),
		"a vanished client keeps its connection for 2 minutes");
	rig.link.cuts--;
	expect_reconnect(rig, 14 * second, "the repair of a link");
}

void slow_server(Rig &rig)
{
	rig.start_rpc().service_time = rig.timeout - 1 * second;
	rig.finish_within(rig.timeout, "a slow RPC");
	REQUIRE(rig.attempts() == 1, "a slow server is disconnected");
}

void device_comes_back(Rig &rig)
{
	const Side side = one_of({client_side, server_side});
	const u32 frozen = one_in(2) ? 1 : 0;

	start_rpcs(rig);
	world.freezes += frozen;
	unplug_device(world.adapters[side]);
	world.freezes -= frozen;
	rig.start_rpc();
	// A client hears of its own new device, but must find the server's by trying.
	sleep(skewed((side == client_side ? 50 : 15) * second));
	plug_device(world.adapters[side]);
	// Without private data it may be Ganesha, so the connection manager repeats the request.
	expect_reconnect(rig, (side == client_side || world.private_data ? 2 : 5) * second,
			 side == client_side ? "a new device" : "the server's new device");
}

void removal_during_hanging_connect(Rig &rig)
{
	rig.link.cuts++;
	rig.xprt->force_disconnect();
	rig.start_rpc();
	sleep(300 * ms + skewed(3 * second));
	unplug_device(rig.link.client);
	rig.link.cuts--;
	plug_device(rig.link.client);
	expect_reconnect(rig, 2 * second, "a new device");
}

// A mount is told at once, and a hard mount waits for a better device.
void unsuitable_device(Rig &rig)
{
	const Profile good = rig.link.client.profile;
	const bool is_hns = !good.limits.iwarp && one_in(2);
	Profile bad = good;

	if (is_hns)
		bad = hns;
	else if (one_in(2))
		bad.limits.fast_registration = false;
	else
		(one_in(2) ? bad.limits.max_region_pages : bad.limits.max_queue_depth) = 2;
	swap_device(rig.link.client, bad);
	REQUIRE(rig.ping() == -EPROTO, "a mount takes an unsuitable device");
	expect_cause(is_hns ? "no_local_invalidate" : "unsuitable_device");
	start_rpcs(rig);
	sleep(skewed(5 * second));
	swap_device(rig.link.client, good);
	expect_reconnect(rig, 2 * second, "a suitable device");
}

// It fails alone, whoever holds the send lock.
void oversized_rpc(Rig &rig)
{
	Exchange &exchange = rig.start_rpc(Shape::small);

	exchange.call.add_item(2 * MiB);
	exchange.may_fail = true;
	start_rpcs(rig);
	rig.finish_within(200 * ms, "the RPCs beside an oversized one");
	REQUIRE(rig.attempts() == 1, "an oversized RPC breaks the connection");
	expect_cause("call_too_large");
}

void unmount_during_hanging_connect(Rig &rig)
{
	rig.link.cuts++;
	rig.xprt->force_disconnect();
	start_rpcs(rig);
	sleep(skewed(40 * second));
}

void full_window(Rig &rig)
{
	u32 depth = std::min(rpcrdma_settings.client_slots.value,
			     rpcrdma_settings.server_credits.value);

	// A small device lowers the depth, by an amount that is the module's to choose.
	if (rig.link.client.profile.has(narrowed) || rig.link.server.profile.has(narrowed) ||
	    world.has_tiny_budget)
		depth = 1;
	for (u32 calls = 0; calls < 100; calls += 2) {
		rig.start_rpcs(2, Shape::small);
		rig.finish_within(500 * ms, "a busy client");
	}

	const u64 before = rig.xprt->counters.sends;
	world.freezes++;
	rig.start_rpcs(64, Shape::small);
	sleep(200 * ms);
	REQUIRE(rig.xprt->counters.sends - before >= std::min(depth, 64U),
		"only %llu Calls of %u are in flight", rig.xprt->counters.sends - before, depth);
	world.freezes--;
	rig.finish_within(500 * ms, "64 writers");
}

// Other RPCs may have to wait for memory, but not in the way.
void writeback_without_memory(Rig &rig)
{
	std::vector<const Exchange *> writes;

	world.hosts[client_side].out_of_memory = world.hosts[server_side].out_of_memory = 1;
	// Each holds one of sunrpc's slots while it waits.
	rig.start_rpcs(std::min(rpcrdma_settings.client_slots.value - 1, 24U));
	for (u32 count = between(1, 20); count != 0; count--)
		writes.push_back(&rig.start_rpc(Shape::write));
	REQUIRE(wait_for(5 * second, [&] { return std::ranges::all_of(writes, &Exchange::ended); }),
		"writeback stops without memory");
	REQUIRE(rig.attempts() == 1, "a lack of memory breaks the connection");

	rig.xprt->force_disconnect();
	rig.start_rpc(Shape::write);
	sleep(skewed(5 * second));
	world.hosts[client_side].out_of_memory = world.hosts[server_side].out_of_memory = 0;
	expect_reconnect(rig, 500 * ms, "the return of memory");

	// Hundreds of failed allocations must not lower the depth for good.
	world.hosts[client_side].out_of_memory = world.freezes = 1;
	rig.start_rpcs(16, Shape::small);
	sleep(3 * second);
	world.hosts[client_side].out_of_memory = world.freezes = 0;
	rig.finish_within(2 * second, "the RPCs after a long shortage");
	full_window(rig);
}

// Its credit comes back with a late Reply, or else with a new connection.
void cancelled_rpc(Rig &rig)
{
	Exchange &exchange = rig.start_rpc();
	const bool dropped = one_in(2);

	exchange.always_dropped = dropped;
	exchange.to_defer = false;
	exchange.service_time = 1 * second;
	sleep(100 * ms);
	rig.cancel_one();
	rig.finish_within(50 * ms, "a cancelled RPC is not fenced at once");
	if (dropped)
		REQUIRE(wait_for(rig.timeout + 2 * second, [&] { return !rig.xprt->connected; }),
			"a cancelled RPC keeps its credit for ever");
	start_rpcs(rig);
	rig.finish_within(3 * second, "the RPCs after a cancelled one");
}

// The cancellation aims at the moment of the server's RDMA Write.
void cancelled_during_write(Rig &rig)
{
	Exchange &exchange = rig.start_rpc(Shape::small);

	exchange.reply.add_item(70 * KiB);
	wait([&] { return exchange.times_run != 0; });
	sleep(skewed(200 * us));
	rig.cancel_one();
	rig.finish_within(200 * ms, "a cancelled RPC is not fenced at once");
}

// The reply cache drops the resend while the original is stuck.
void break_during_slow_write(Rig &rig)
{
	Exchange &exchange = rig.start_rpc(Shape::write);
	const Time stuck = 1 * second + skewed(30 * second);

	exchange.cached = true;
	exchange.service_time = stuck;
	wait([&] { return exchange.in_progress; });
	rig.xprt->force_disconnect();
	wait([&] { return !exchange.in_progress; });
	rig.finish_within(2 * second, "a resend that the reply cache has dropped");
	REQUIRE(exchange.times_run == 1, "a Call runs twice");
}

void call_is_never_answered(Rig &rig)
{
	Exchange &exchange = rig.start_rpc(Shape::small);
	const bool has_gss = one_in(2);

	exchange.always_dropped = true;
	if (has_gss)
		set_word(exchange.call.bytes = Message(exchange.xid, false, 40).bytes, 24, 6);
	REQUIRE(wait_for((has_gss ? 2 : 12) * second, [&] { return rig.attempts() == 2; }),
		"a client is not told that its Reply will never come");
	expect_cause("call_dropped");
	exchange.always_dropped = false;
	rig.finish_within(2 * second, "a Call that is no longer dropped");
}

// Ganesha and libevpl, which send no private data, break on a request that has been withdrawn.
void paused_server(Rig &rig)
{
	if (world.private_data)
		return;
	world.pauses++;
	rig.xprt->force_disconnect();
	rig.start_rpc();
	sleep(1 * second);
	if (one_in(2))
		rig.cancel_one();
	sleep(one_of({2, 11, 40}) * second);
	world.pauses--;
	rig.start_rpc();
	rig.finish_within(2 * second, "the RPCs after a pause of the server");
	REQUIRE(world.withdrawn_requests == 0, "a request is withdrawn from a paused server");
}

void mount_killed_during_pause()
{
	spawn("server", server_side, [] {
		sleep(5 * second);
		world.pauses--;
	});
	world.pauses++;
	{
		Rig rig;

		rig.start(false);
		start_nfsd();
		rig.start_rpc();
		sleep(1 * second);
	}
	sleep(5 * second);
	REQUIRE(world.withdrawn_requests == 0, "a killed mount withdraws its request");
	stop_nfsd();
}

// All its clients return at once, and each accept takes its firmware commands.
void busy_after_restart(Rig &rig)
{
	stop_nfsd();
	rig.start_rpc();
	sleep(2 * second);
	world.pauses++;
	start_nfsd();
	sleep(between(2, 8) * second);
	world.pauses--;
	rig.finish_within(1 * second, "the RPCs after a storm");
	REQUIRE(world.withdrawn_requests == 0, "a request is withdrawn from a busy server");
}

// Writing dstaddr, xprt_state or del_xprt takes the send lock.
void admin_during_outage(Rig &rig)
{
	const bool is_silent = one_in(2);

	if (is_silent)
		rig.link.cuts++;
	else
		stop_nfsd();
	rig.xprt->force_disconnect();
	rig.start_rpcs(3);
	sleep(1 * second + skewed(30 * second));
	REQUIRE(wait_for(100 * ms, [&] { return !rig.xprt->locked; }),
		"an admin cannot have the send lock during an outage");
	if (is_silent)
		rig.link.cuts--;
	else
		start_nfsd();
	rig.xprt->force_disconnect();
	expect_reconnect(rig, 3500 * ms, "a new address");
}

// xprt_delete_locked(). Only the RPCs of a session can move.
void dead_path_is_removed(Rig &rig)
{
	if (!rig.has_session)
		return;
	rig.link.cuts++;
	rig.xprt->force_disconnect();
	start_rpcs(rig);
	sleep(skewed(30 * second));
	rig.xprt->removed = true;
	rig.xprt->force_disconnect();
	rig.finish_within(1 * second, "the RPCs of a path that was removed");
	rig.link.cuts--;
}

// The probes of a quiet connection must not keep it, or break it.
void idle_mount(Rig &rig)
{
	start_rpcs(rig);
	sleep(299 * second);
	REQUIRE(rig.xprt->connected && world.complaints == 0, "an idle connection breaks");
	sleep(2 * second);
	REQUIRE(!has_connection(client_side) && !has_connection(server_side),
		"an idle connection stays");
	rig.start_rpc();
	expect_reconnect(rig, 200 * ms, "the next RPC");
}

} // namespace

void recovery_drill()
{
	if (one_in(32))
		return mount_killed_during_pause();

	Rig rig;

	rig.start_warm();
	world.disturbed = true;
	// Those of the first list have more to vary, and each runs twice as often.
	if (one_in(2))
		one_of({short_outage, device_comes_back, writeback_without_memory, cancelled_rpc,
			full_window, cancelled_during_write, paused_server})(rig);
	else
		one_of({long_outage, nobody_listens, vanished_peers, slow_server,
			removal_during_hanging_connect, unmount_during_hanging_connect, idle_mount,
			unsuitable_device, oversized_rpc, break_during_slow_write,
			call_is_never_answered, busy_after_restart, admin_during_outage,
			dead_path_is_removed})(rig);
}

} // namespace sim
