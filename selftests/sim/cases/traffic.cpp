// SPDX-License-Identifier: GPL-2.0-only
// The two real ends together, with and without faults.
#include "rig.hpp"

namespace sim {

// Nothing may wait for a timer: that is how a lost wake-up would hide.
void calm_traffic()
{
	Rig rig;

	if (one_in(4))
		rig.add_mounts();
	rig.start();
	rig.on_each_mount([](Mount &mount) {
		REQUIRE(mount.ping() == 0, "the first RPC fails");
		mount.offer_load(one_in(16) ? 100 : between(1, 24));
		while (!mount.tasks.empty())
			mount.await_room(1);
		mount.finish_within(200 * ms, "a callback takes too long");
		REQUIRE(mount.attempts() == 1 && world.complaints == 0,
			"a connection broke by itself");
	});
}

void faulty_traffic()
{
	const u32 rpcs = one_in(16) ? 60 : between(2, 16);
	const bool impatient = one_in(8); // unmounts in the thick of it
	Rig rig;

	if (one_in(16))
		rig.add_mounts();
	plan_faults(rig, one_of({1, 1, 2, 3, 6}), rpcs);
	rig.start();
	rig.on_each_mount([&](Mount &mount) {
		mount.soft = one_in(8);
		mount.lossy = one_in(16);
		if (one_in(8)) {
			world.silent_loss = true; // nfsd may be too slow
			mount.timeout = between(1, 10) * second;
		}
		if (one_in(4))
			mount.ping();
		mount.offer_load(rpcs, now() + 30 * second);
		wait_for(impatient ? skewed(2 * ms) : 20 * second, [&] { return mount.idle(); });
	});
	stop_faults();
	if (impatient)
		return;
	rig.on_each_mount([](Mount &mount) {
		mount.start_rpc();
		mount.finish_within(world.silent_loss ? 1000 * second : 30 * second,
				    "no progress after the faults have stopped");
	});
}

} // namespace sim
