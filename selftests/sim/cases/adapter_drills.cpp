// SPDX-License-Identifier: GPL-2.0-only
// Situations in which a quirk of an adapter shows, and which ordinary traffic seldom reaches.
#include "rig.hpp"

namespace sim {
namespace {

void add_quirk(Adapter &adapter, Quirk quirk)
{
	adapter.profile.quirks |= quirk;
	swap_device(adapter, adapter.profile);
}

// The registration after the burst is unsignalled, and stays in the Send Queue.
void quiet_after_a_burst(Rig &rig)
{
	rpcrdma_settings.client_slots.value = rpcrdma_settings.server_credits.value = 24;
	add_quirk(rig.link.client, keeps_regions_until_polled);
	rig.start_warm();
	world.freezes++;
	for (u32 count = 0; count < 24; count++)
		rig.start_rpc(Shape::small).reply.add_item(70 * KiB);
	sleep(100 * ms);
	world.freezes--;
	rig.finish_within(1 * second, "a burst");
	rig.start_rpc(Shape::small).reply.add_item(70 * KiB);
	sleep(25 * second);
	rig.warm_up();
	REQUIRE(rig.attempts() == 1, "a connection broke by itself");
}

// erdma in Linux 6.1.
void drain_without_flushes(Rig &rig)
{
	add_quirk(rig.link.client, flushes_nothing_late);
	rig.start_warm();
	world.disturbed = true;
	rig.link.client.device->profile.quirks &= ~flushes_nothing_late; // for the next one
	rig.xprt->force_disconnect();
	rig.start_rpc(Shape::small);
	rig.finish_within(3 * second, "a drain that never ends");
}

// It costs one connection, and not one for each probe.
void server_refuses_probes(Rig &rig)
{
	add_quirk(rig.link.server, refuses_empty_writes);
	rig.start_warm();
	world.disturbed = true;
	rig.start_rpc(Shape::small).service_time = 10 * second;
	rig.finish_within(25 * second, "a slow RPC to a server that takes no probes");
	REQUIRE(rig.network.connects <= 2, "each probe costs a connection");
}

void client_refuses_probes(Rig &rig)
{
	add_quirk(rig.link.client, refuses_empty_writes);
	rig.start();
	world.disturbed = true;
	for (u32 count = 0; count < 4; count++) {
		rig.warm_up();
		sleep(70 * second);
	}
	REQUIRE(rig.network.connects <= 2, "each probe costs a connection");
}

// A Long Reply between bounce buffers has the most segments, and their list must fit beside a Call
// of any size.
void calls_near_the_threshold(Rig &rig)
{
	const u32 threshold = KiB;

	if (rig.link.client.profile.has(narrowed))
		return rig.start();
	rig.link.client.profile.quirks &= ~merges_pages;
	add_quirk(rig.link.client, bounces);
	rpcrdma_settings.client_send_size.value = threshold;
	rig.start();
	for (u32 size = threshold - 200; size < threshold; size += 8) {
		Exchange &exchange = rig.start_rpc(Shape::small);

		exchange.call = Message(exchange.xid, false, size - 28);
		exchange.reply.add_item(3 * page_size + 64 * KiB + 1);
		exchange.wrapped = true;
		rig.finish_within(200 * ms, "a Call near the threshold");
	}
}

// The server's Write has passed the check of its key, and may still be on its way into the pages.
void killed_amid_a_write(Rig &rig)
{
	Profile profile = rig.link.client.profile;

	while (!profile.has(writes_outlive_keys))
		profile = pick_profile(client_side, profile.limits.iwarp);
	swap_device(rig.link.client, profile);
	rig.start();
	for (u32 count = 0; count < 20; count++) {
		// The client pauses before it reconnects, and for longer each time.
		rig.start_rpc(Shape::small);
		rig.finish_within(30 * second, "an RPC after a killed one");

		Exchange &exchange = rig.start_rpc(Shape::small);
		exchange.reply.add_item(70 * KiB);
		exchange.service_time = 0;
		sleep(between(1, 100) * us);
		rig.cancel_one();
		rig.finish_within(1 * second, "a killed RPC");
	}
}

} // namespace

void adapter_drill()
{
	Rig rig;

	one_of({quiet_after_a_burst, drain_without_flushes, server_refuses_probes,
		client_refuses_probes, calls_near_the_threshold, killed_amid_a_write})(rig);
}

} // namespace sim
