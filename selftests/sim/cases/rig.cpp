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
	const OnSide side(server_side);

	this_host().ram = ram;
	REQUIRE(rpcrdma_page_budget_init() == 0, "the module does not load");
}

void configure_world()
{
	const shim_settings &settings = rpcrdma_settings;
	const bool iwarp = one_in(3);

	world = {};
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
	REQUIRE(rpcrdma_devices_init() == 0, "the module does not load");
	// A small budget makes WRITEs wait for pages, and this one still affords every Receive.
	load_server(u64(one_in(4) && settings.server_credits.value <= 8 ? 24 : 4096) * MiB);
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
