// SPDX-License-Identifier: GPL-2.0-only
// Adapters and links, and the coming and going of devices.
#include <rpcrdma/shim/xprt.h>

#include "verbs.hpp"

using namespace sim;

Adapter &sim::add_adapter(Side side, bool iwarp)
{
	world.adapters.push_back({side, u32(world.adapters.size()) + 1, pick_profile(side, iwarp)});
	plug_device(world.adapters.back());
	return world.adapters.back();
}

// addr_resolve(). Without a source address, the first route wins.
Link &sim::route(Side from, u64 address, u64 source)
{
	for (Link &link : world.links) {
		if (link.client.side == from && link.server.address == address &&
		    (source == 0 || link.client.address == source))
			return link;
	}
	fail("no route to address %llu", address);
}

void sim::plug_device(Adapter &adapter)
{
	trace("address %u gets a device: %s", adapter.address, adapter.profile.name);
	adapter.device = &keep<ib_device>();
	adapter.device->profile = adapter.profile;
	if (adapter.side == client_side)
		rpcrdma_device_added();
}

// cma_process_remove()
void sim::unplug_device(Adapter &adapter)
{
	const OnSide side(adapter.side);
	ib_device *device = std::exchange(adapter.device, nullptr);
	const Time deadline = now() + 5 * second;
	const auto uses_it = [&](const rdma_cm_id *id) { return id->device == device; };

	for (rdma_cm_id *id : std::vector(world.ids)) {
		if (uses_it(id))
			deliver(*id, {.type = SHIM_CM_DEVICE_REMOVAL});
	}
	REQUIRE(wait_until(deadline, [&] { return std::ranges::none_of(world.ids, uses_it); }),
		"removing the device takes more than 5 s");
	REQUIRE(device->objects == 0, "%u objects outlive their device", device->objects);
	device->gone = true;
}
