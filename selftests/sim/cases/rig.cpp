// SPDX-License-Identifier: GPL-2.0-only
#include "rig.hpp"

namespace sim {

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
	const shim_setting budget = rpcrdma_settings.server_budget_mib;
	shim_settings &settings = rpcrdma_settings = defaults;

	settings.server_budget_mib = budget;
	vary(settings.client_slots, 24);
	vary(settings.server_credits, 24);
	vary(settings.client_send_size, 8 * KiB);
	vary(settings.client_receive_size, 8 * KiB);
	vary(settings.server_message_size, 8 * KiB);
	vary(settings.traffic_class, 255);
}

void set_tiny_budget(u32 mib)
{
	world.has_tiny_budget = true;
	rpcrdma_settings.server_budget_mib.value = mib;
}

void set_ample_budget()
{
	world.has_tiny_budget = false;
	rpcrdma_settings.server_budget_mib.value = 1536;
}

namespace {

// A listener has a few spare objects, which are in no share.
void check_budget()
{
	constexpr u64 of_listeners = MiB;

	REQUIRE(world.server_bytes <=
			u64(rpcrdma_settings.server_budget_mib.value) * MiB + of_listeners,
		"the server holds %llu KiB, which is beyond its budget", world.server_bytes / KiB);
}

} // namespace

void configure_world()
{
	const shim_settings &settings = rpcrdma_settings;
	const bool iwarp = one_in(3);

	world = {};
	check_invariants = check_budget;
	world.private_data = !one_in(8);
	vary_settings();
	for (const Side side : {client_side, server_side, scripted_side}) {
		world.hosts[side].control_slots = one_of({1U, 2U, ~0U, ~0U});
		add_adapter(side, iwarp);
	}
	for (const auto &[from, to] : {std::pair{client_side, server_side},
				       {client_side, scripted_side},
				       {scripted_side, server_side}})
		world.links.push_back({world.adapters[from], world.adapters[to]});
	REQUIRE(rpcrdma_devices_init() == 0 && rpcrdma_budget_init() == 0 &&
			rpcrdma_roster_init() == 0,
		"the module does not load");
	// The least has room for one large Call at a time.
	if (one_in(4))
		set_tiny_budget(one_of({14, 28}));
	trace("%u slots, sends %u, receives %u; %u credits of %u; private data %d",
	      settings.client_slots.value, settings.client_send_size.value,
	      settings.client_receive_size.value, settings.server_credits.value,
	      settings.server_message_size.value, world.private_data);
}

void swap_device(Adapter &adapter, const Profile &profile, Time outage)
{
	unplug_device(adapter);
	sleep(outage);
	adapter.profile = profile;
	plug_device(adapter);
}

// Each link needs an address of its own on the server, since a host has one route to each.
void Rig::add_mounts()
{
	for (u32 count = between(1, 5); count != 0; count--) {
		Link *path = &mounts[below(mounts.size())]->link;

		if (others_.empty() || one_in(3)) {
			Adapter &client = others_.empty() || one_in(2)
						  ? add_adapter(client_side, one_in(3))
						  : path->client;

			world.links.push_back(
				{client, add_adapter(server_side, client.profile.limits.iwarp)});
			path = &world.links.back();
		}
		others_.push_back({*path});
		mounts.push_back(&others_.back());
	}
}

void Rig::add_transports(u32 count)
{
	for (; count != 0; count--) {
		others_.push_back({.link = link,
				   .switch_id = switch_id,
				   .has_session = has_session,
				   .only_reads = only_reads});
		mounts.push_back(&others_.back());
	}
}

void Rig::start(bool with_nfsd)
{
	has_nfsd_ = with_nfsd;
	if (with_nfsd)
		start_nfsd();
	for (Mount *each : mounts)
		each->mount();
}

void Rig::start_warm()
{
	start();
	on_each_mount(&Mount::warm_up);
}

void Rig::on_each_mount(const std::function<void(Mount &)> &function)
{
	size_t running = mounts.size();

	for (Mount *each : mounts)
		spawn("user", scripted_side, [&, each] { function(*each), running--; });
	wait([&] { return running == 0; });
}

Rig::~Rig()
{
	const bool server_first = has_nfsd_ && one_in(2);

	world.disturbed = true;
	if (server_first)
		stop_nfsd();
	on_each_mount([](Mount &mount) {
		sleep(skewed(1 * ms));
		mount.unmount();
	});
	sleep(skewed(1 * ms));
	if (has_nfsd_ && !server_first)
		stop_nfsd();
	for (Mount *each : mounts)
		each->finish_within(1 * second, "a callback outlives nfsd");
}

} // namespace sim
