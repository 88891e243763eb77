// SPDX-License-Identifier: GPL-2.0-only
// The devices' coming and going, and their protection domains.
#include "device.hpp"

#include <rpcrdma/shim/xprt.h>

using namespace sim;

void sim::plug_device(Side side)
{
	Host &host = world.hosts[side];

	host.device = &keep<ib_device>();
	host.device->profile = host.profile;
	if (side == client_side)
		rpcrdma_device_added();
}

// cma_process_remove()
void sim::unplug_device(Side side)
{
	ib_device *device = world.hosts[side].device;
	const Time deadline = now() + 5 * second;
	const auto uses_it = [&](const rdma_cm_id *id) { return id->device == device; };

	world.hosts[side].device = nullptr;
	for (rdma_cm_id *id : std::vector(world.ids)) {
		if (uses_it(id))
			deliver(*id, {.type = SHIM_CM_DEVICE_REMOVAL});
	}
	REQUIRE(wait_until(
			deadline,
			[&] { return std::none_of(world.ids.begin(), world.ids.end(), uses_it); }),
		"removing the device takes more than 5 s");
	REQUIRE(device->objects == 0, "%u objects outlive their device", device->objects);
	device->gone = true;
}

void sim::check_no_device_objects_left()
{
	REQUIRE(world.ids.empty(), "%zu connection ids are left", world.ids.size());
	for (const Host &host : world.hosts)
		REQUIRE(!host.device || host.device->objects == 0, "%u device objects are left",
			host.device->objects);
}

bool sim::may_create(const char *shim)
{
	might_sleep(shim);
	REQUIRE(current().no_fs, "%s() allocates with GFP_KERNEL, outside a NOFS scope", shim);
	sleep(skewed(20 * us));
	return !springs(Trap::creation) && !this_host().out_of_memory;
}

int shim_pd_create(ib_device *device, ib_pd **pd)
{
	if (!may_create())
		return -ENOMEM;
	device->add_object();
	*pd = &keep<ib_pd>();
	(*pd)->device = device;
	(*pd)->local_key = 0xff000000 | below(1 << 24);
	return 0;
}

void shim_pd_destroy(ib_pd *pd)
{
	might_sleep();
	REQUIRE(pd->users == 0, "a protection domain is destroyed with %u users", pd->users);
	pd->device->objects--;
	pd->device = nullptr;
}

u32 shim_pd_local_key(const ib_pd *pd)
{
	return pd->local_key;
}
