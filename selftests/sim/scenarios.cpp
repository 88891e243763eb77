// SPDX-License-Identifier: GPL-2.0-only
// The two real ends together, with and without faults.
#include "scenarios.hpp"

#include <rpcrdma/shim/report.h>

#include "device.hpp"
#include "svc.hpp"

namespace sim {

World world;

void vary_settings()
{
	static const shim_settings defaults = rpcrdma_settings;
	const auto vary = [](shim_setting &setting, u32 usual_limit) {
		if (one_in(8))
			return;
		setting.value = one_in(3) ? setting.min : between(setting.min, usual_limit);
		if (one_in(64))
			setting.value =
				between(setting.min, std::min(setting.max, 16 * usual_limit));
	};
	shim_settings &settings = rpcrdma_settings = defaults;

	vary(settings.client_slots, 24);
	vary(settings.server_credits, 24);
	vary(settings.client_send_size, 8 * KiB);
	vary(settings.client_receive_size, 8 * KiB);
	vary(settings.server_message_size, 8 * KiB);
	vary(settings.traffic_class, 255);
}

void load_server(u64 ram)
{
	world.hosts[server_side].ram = ram;
	on_side(server_side,
		[] { REQUIRE(rpcrdma_servers_init() == 0, "the module does not load"); });
}

void configure_world()
{
	const shim_settings &settings = rpcrdma_settings;
	const bool iwarp = one_in(3);

	world = {};
	world.private_data = !one_in(8);
	vary_settings();
	for (const Side side : {client_side, server_side, scripted_side}) {
		world.hosts[side].profile = pick_profile(side, iwarp);
		world.hosts[side].control_slots = one_of({1U, 2U, ~0U, ~0U});
		plug_device(side);
	}
	// A small budget makes WRITEs wait for pages, and this one still affords every Receive.
	load_server(u64(one_in(4) && settings.server_credits.value <= 8 ? 24 : 4096) * MiB);
	trace("%s with %u slots, sends %u, receives %u; %s with %u credits of %u; private data %d",
	      world.hosts[client_side].profile.name, settings.client_slots.value,
	      settings.client_send_size.value, settings.client_receive_size.value,
	      world.hosts[server_side].profile.name, settings.server_credits.value,
	      settings.server_message_size.value, world.private_data);
}

Rig::Rig()
{
	has_session = one_in(2);
}

void Rig::start(bool with_nfsd)
{
	has_nfsd_ = with_nfsd;
	if (with_nfsd)
		on_side(server_side, start_nfsd);
	on_side(client_side, [this] { mount(); });
}

void Rig::swap_device(Side side, const Profile &profile)
{
	on_side(side, [side] { unplug_device(side); });
	world.hosts[side].profile = profile;
	plug_device(side);
}

Rig::~Rig()
{
	const bool server_first = has_nfsd_ && one_in(2);

	world.disturbed = true;
	if (server_first)
		on_side(server_side, stop_nfsd);
	sleep(skewed(1 * ms));
	on_side(client_side, [this] { unmount(); });
	sleep(skewed(1 * ms));
	if (has_nfsd_ && !server_first)
		on_side(server_side, stop_nfsd);
	finish_within(1 * second, "a callback outlives nfsd");
}

void Rig::offer_load(u32 rpcs, Time deadline)
{
	const u32 depth = one_of({1, 2, 4, 8, 64});

	for (; rpcs != 0; rpcs--) {
		const u32 ended = world.rpcs_ended;
		const Time patience = world.disturbed ? deadline : now() + 200 * ms;

		if (!wait_until(patience, [&] {
			    return tasks.size() < depth || world.rpcs_ended != ended;
		    })) {
			REQUIRE(world.disturbed, "no RPC ends for 200 ms, though nothing is wrong");
			return;
		}
		if (one_in(4))
			sleep(skewed(1 * ms));
		start_rpc();
		if (world.rpcs_ended != 0 && one_in(6))
			start_callback();
	}
}

void Rig::finish_within(Time time, const char *what)
{
	REQUIRE(wait_for(time, [this] { return idle(); }), "%s: %zu RPCs and %u callbacks are left",
		what, tasks.size(), callbacks_running);
}

void Rig::warm_up()
{
	start_rpc(Shape::small);
	finish_within(200 * ms, "the first RPC takes too long");
}

// Nothing may wait for a timer: that is how a lost wake-up would hide.
void calm_traffic()
{
	Rig rig;

	rig.start();
	on_side(client_side, [&] { REQUIRE(rig.ping() == 0, "the first RPC fails"); });
	rig.offer_load(one_in(16) ? 100 : between(1, 24));
	while (!rig.tasks.empty()) {
		const u32 ended = world.rpcs_ended;

		REQUIRE(wait_for(200 * ms, [&] { return world.rpcs_ended != ended; }),
			"no RPC ends for 200 ms, though nothing is wrong");
	}
	rig.finish_within(200 * ms, "a callback takes too long");
	REQUIRE(world.dials.size() == 1 && world.complaints == 0, "a connection broke by itself");
}

void faulty_traffic()
{
	const u32 rpcs = one_in(16) ? 60 : between(2, 16);
	Rig rig;

	rig.soft = one_in(8);
	rig.lossy = one_in(16);
	if (one_in(8)) {
		world.silent_loss = true; // nfsd may be too slow
		rig.timeout = between(1, 10) * second;
	}
	plan_faults(rig, one_of({1, 1, 2, 3, 6}), rpcs);
	rig.start();
	if (one_in(4))
		on_side(client_side, [&] { rig.ping(); });
	rig.offer_load(rpcs, now() + 30 * second);

	// Some seeds unmount in the thick of it.
	const bool impatient = one_in(8);
	wait_for(impatient ? skewed(2 * ms) : 20 * second, [&] { return rig.idle(); });
	stop_faults();
	if (impatient)
		return;
	rig.start_rpc();
	rig.finish_within(world.silent_loss ? 1000 * second : 30 * second,
			  "no progress after the faults have stopped");
}

} // namespace sim
