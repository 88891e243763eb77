// SPDX-License-Identifier: GPL-2.0-only
// The two real ends together, with and without faults.
#include "paths.hpp"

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

namespace {

void run_through_faults(Rig &rig)
{
	const u32 rpcs = one_in(16) ? 60 : between(2, 16);
	const bool impatient = one_in(8); // unmounts in the thick of it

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

} // namespace

void faulty_traffic()
{
	Rig rig;

	if (one_in(16))
		rig.add_mounts();
	run_through_faults(rig);
}

// An admin changes the table meanwhile, so that drains meet cancels, callbacks and unmounts.
void faulty_paths()
{
	std::optional<Paths> paths;
	u32 changes = 0;
	{
		Rig rig;
		const Time hold = one_of({never, never, 0 * second, 2 * second});

		paths.emplace(rig, between(2, 3), Paths::Sharing::anything);
		rig.add_transports(one_of({0, 0, 1, 2}));
		if (!one_in(4))
			paths->apply(~0U, hold);
		for (u32 count = changes = below(4); count != 0; count--) {
			spawn("admin", scripted_side, [&, hold] {
				sleep(one_in(2) ? skewed(5 * ms) : skewed(3 * second));
				paths->apply(below(8), hold);
				changes--;
			});
		}
		run_through_faults(rig);
		if (one_in(2))
			rig.on_each_mount([](Mount &mount) {
				for (u32 bursts = below(8); bursts != 0; bursts--) {
					sleep(skewed(500 * ms));
					mount.offer_load(between(1, 4), now() + 1 * second);
					if (one_in(4))
						mount.cancel_one();
				}
			});
	}
	wait([&] { return changes == 0; });
}

} // namespace sim
