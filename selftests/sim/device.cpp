// SPDX-License-Identifier: GPL-2.0-only
// The devices' profiles, their coming and going, and their protection domains.
#include "device.hpp"

#include <rpcrdma/shim/xprt.h>

using namespace sim;

namespace {

// sw/rxe/rxe_param.h; rxe_wqe_is_fenced().
constexpr Profile rxe = {
	.name = "rxe",
	.limits = {1 << 20, (1 << 15) - 1, 32, 32, 512, 128, 128, 4, true, false, false},
	.fenced_invalidation = true,
};

// mlx5_ib_query_device() works out the SGEs from a 512-byte entry. It has the other limits from
// the firmware, for which these values stand in.
constexpr Profile mlx5 = {
	.name = "mlx5",
	.limits = {1 << 13, (1 << 22) - 1, 30, 30, 1 << 16, 16, 16, 63, true, true, false},
	.first_packet_event = true,
};

// sw/siw/siw.h, and SIW_MAX_SGE in siw-abi.h.
constexpr Profile siw = {
	.name = "siw",
	.limits = {1 << 15, 100 << 15, 6, 1, 256, 128, 128, 4, true, false, true},
	.overtakes_reads = true,
};

// Intel's X722: hw/irdma/i40iw_hw.h, and IRDMA_MAX_PAGES_PER_FMR.
constexpr Profile x722 = {
	.name = "x722",
	.limits = {(2048 - 258) / 2, 1048574, 3, 1, 262144, 63, 127, 8, true, false, true},
};

// No real device is this small. It makes long chains, full queues and many regions common.
void narrow(Profile &profile)
{
	shim_device_limits &limits = profile.limits;

	profile.is_narrowed = true;
	if (one_in(2))
		profile.real_send_depth = between(3, 20);
	if (one_in(3))
		limits.max_queue_depth = between(27, 64);
	if (one_in(3))
		limits.max_completions = between(40, 200);
	if (one_in(2))
		limits.max_region_pages = between(1, 8) + (MiB / page_size + 9) / 13 + 2;
	if (one_in(2))
		limits.max_send_sges = limits.max_read_sges = between(1, 3);
	if (limits.iwarp)
		limits.max_read_sges = 1;
}

} // namespace

Profile sim::pick_profile(Side side, bool iwarp)
{
	Profile profile = iwarp ? one_of({siw, x722}) : one_of({rxe, mlx5});

	profile.merges_pages = one_in(3);
	if (side == server_side && !iwarp && one_in(8))
		profile.limits.fast_registration = false;
	if (one_in(4))
		narrow(profile);
	return profile;
}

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
	REQUIRE(current().no_io, "%s() allocates with GFP_KERNEL, outside a NOIO scope", shim);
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
