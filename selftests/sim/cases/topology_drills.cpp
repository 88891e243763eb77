// SPDX-License-Identifier: GPL-2.0-only
// Several mounts on several adapters, of which one may fail alone.
#include <rpcrdma/shim/sync.h>

#include "rig.hpp"

namespace sim {
namespace {

// A vector beyond the number of CPUs would only share one with another.
void check_vectors(const ib_device &device)
{
	const u32 usable = std::min(device.profile.limits.completion_vectors, shim_online_cpus());

	for (u32 vector = 0; vector < usable; vector++)
		REQUIRE(size_t(std::ranges::count(device.vectors, vector)) -
					device.vectors.size() / usable <=
				1,
			"%zu connections do not spread over %u vectors", device.vectors.size(),
			usable);
}

// Long enough, at times, for both ends to give their connections up.
void cut(Link &link)
{
	world.silent_loss = true;
	link.cuts++;
	sleep(one_in(2) ? 12 * second : skewed(5 * second));
	link.cuts--;
}

} // namespace

// The mounts that do not need what has failed must notice nothing.
void topology_drill()
{
	Rig rig;
	Adapter *removed = one_of<Adapter *>({&rig.link.client, &rig.link.server, nullptr});
	bool is_repaired = false;

	rig.add_mounts();
	rig.start_warm();
	for (const Adapter &adapter : world.adapters)
		check_vectors(*adapter.device);
	world.disturbed = true;
	spawn("fault", scripted_side, [&] {
		sleep(skewed(2 * ms));
		removed ? replace_device(*removed, skewed(5 * second)) : cut(rig.link);
		is_repaired = true;
	});
	rig.on_each_mount([&](Mount &mount) {
		const bool is_hit = &mount.link == &rig.link || &mount.link.client == removed;

		for (Time pause = 100 * us; !is_repaired;
		     sleep(pause), pause = std::min(4 * pause, 2 * second)) {
			mount.start_rpc();
			if (!is_hit)
				mount.finish_within(200 * ms,
						    "a failure elsewhere holds up a mount");
		}
		mount.start_rpc();
		mount.finish_within(15 * second, "a mount does not recover");
		REQUIRE(is_hit || (mount.attempts() == 1 && mount.xprt->connected),
			"a failure elsewhere breaks a connection");
	});
}

} // namespace sim
