// SPDX-License-Identifier: GPL-2.0-only
// One fault each on a mount with several paths, with the times that the manual promises.
#include <memory>

#include "paths.hpp"

namespace sim {
namespace {

using Sharing = Paths::Sharing;

// A mount whose transports each keep making small RPCs.
class Drill {
public:
	enum class Calls : u8 { free_to_move, tied };

	Drill(Calls calls, Sharing sharing, u32 transports = one_of({1, 2, 4}))
	{
		paths_ = std::make_unique<Paths>(*rig_, 2, sharing);
		paths_->allow_probes();
		rig_->has_session = calls == Calls::free_to_move && one_in(2);
		rig_->only_reads = calls == Calls::free_to_move;
		rig_->add_transports(transports - 1);
		set_ample_budget();
		schedule_calmly();
	}

	~Drill()
	{
		is_over_ = true;
		wait([this] { return users_ == 0; });
		rig_.reset();
	}

	void start(Time hold = never)
	{
		paths_->apply(~0U, hold);
		rig_->start_warm();
		start_load();
	}

	void start_load()
	{
		for (Mount *mount : rig_->mounts) {
			users_++;
			spawn("user", scripted_side, [this, mount] {
				while (!wait_for(100 * ms + below(200) * ms,
						 [this] { return is_over_; })) {
					if (mount->tasks.size() < 3)
						mount->start_rpc(one_in(16) ? Shape::write
									    : Shape::small);
				}
				mount->finish_within(30 * second, "an RPC never ends");
				users_--;
			});
		}
		sleep(skewed(1 * second));
	}

	static void cut(Link &link)
	{
		world.disturbed = world.silent_loss = true;
		link.cuts++;
	}

	bool flows_within(Time time)
	{
		std::vector<u32> before;

		for (const Mount *mount : rig_->mounts)
			before.push_back(mount->rpcs_ended);
		return wait_for(time, [&] {
			return std::ranges::equal(before, rig_->mounts,
						  [](u32 then, const Mount *mount) {
							  return mount->rpcs_ended > then;
						  });
		});
	}

	void expect_no_pause_above(Time limit)
	{
		REQUIRE(flows_within(limit + 300 * ms), "the RPCs do not go on");
		for (const Mount *mount : rig_->mounts)
			REQUIRE(mount->longest_rpc <= limit, "an RPC takes %llu ms",
				mount->longest_rpc / ms);
	}

	bool is_balanced() const
	{
		const size_t transports = rig_->mounts.size();

		return Paths::users_of(link(0)) == (transports + 1) / 2 &&
		       Paths::users_of(link(1)) == transports / 2;
	}

	void expect_quiet_return()
	{
		const u32 resends = world.resends;

		REQUIRE(wait_for(20 * second, [this] { return is_balanced(); }),
			"the transports do not return");
		REQUIRE(flows_within(1 * second) && world.resends == resends,
			"a return sends Calls twice, or stops them");
	}

	size_t knocks() const
	{
		size_t count = 0;

		for (const Mount *mount : rig_->mounts)
			count += mount->network.knocks.size();
		return count;
	}

	Rig &rig() { return *rig_; }
	Paths &paths() { return *paths_; }
	Link &link(u32 index) const { return *paths_->links[index]; }

private:
	std::unique_ptr<Paths> paths_;
	std::unique_ptr<Rig> rig_ = std::make_unique<Rig>();
	u32 users_ = 0;
	bool is_over_ = false;
};

void silent_link()
{
	const bool shares_address = one_in(3);
	Drill drill(shares_address ? Drill::Calls::tied : Drill::Calls::free_to_move,
		    shares_address ? Sharing::local_address : Sharing::anything);

	drill.start();
	REQUIRE(drill.is_balanced(), "the transports do not start on different paths");
	Drill::cut(drill.link(0));
	sleep(one_in(8) ? 30 * second : 2 * second);
	drill.expect_no_pause_above(1500 * ms);
	REQUIRE(Paths::users_of(drill.link(0)) == 0, "a transport stays on a dead path");
	expect_cause("path_silent");
	drill.link(0).cuts--;
	sleep(9 * second);
	REQUIRE(Paths::users_of(drill.link(0)) == 0, "a path is trusted at once");
	REQUIRE(wait_for(11 * second, [&] { return Paths::users_of(drill.link(0)) != 0; }) ||
			!world.private_data,
		"no transport returns within 20 s");
	drill.expect_no_pause_above(1500 * ms);
}

void removed_device()
{
	Drill drill(Drill::Calls::free_to_move, Sharing::nothing);
	Adapter &adapter = drill.link(0).client;

	drill.start();
	world.disturbed = true;
	unplug_device(adapter);
	drill.expect_no_pause_above(1 * second);
	adapter.profile = drill.link(1).client.profile;
	plug_device(adapter);
	drill.expect_quiet_return();
}

void tied_calls()
{
	const Time hold = one_in(2) ? never : between(0, 5) * second;
	Drill drill(Drill::Calls::tied, Sharing::nothing, 1);

	drill.start(hold);
	Drill::cut(drill.link(0));
	sleep(1500 * ms);
	if (hold > 1 * second) {
		REQUIRE(count_of("waits_for", hold == never ? "same_address" : "hold") == 1,
			"the transport does not say why it waits");
		expect_cause("unsafe_resend");
	}
	if (hold != never) {
		REQUIRE(drill.flows_within(hold + 2 * second), "the hold never ends");
	} else {
		if (one_in(2))
			drill.paths().apply(2);
		REQUIRE(!drill.flows_within(between(1, 20) * second), "tied Calls move");
	}
	drill.link(0).cuts--;
	REQUIRE(drill.flows_within(15 * second), "the transport does not recover");
}

// The server may still get them, after a newer Call that has taken another path.
void killed_calls()
{
	Drill drill(Drill::Calls::tied, Sharing::nothing, 1);
	Rig &rig = drill.rig();

	drill.paths().apply();
	rig.start_warm();
	Drill::cut(drill.link(0));
	rig.start_rpc(Shape::small);
	sleep(one_in(2) ? 300 * ms : 6 * second);
	rig.cancel_one();
	rig.finish_within(2 * second, "a killed RPC does not end");
	sleep(6 * second); // until the device has given up, or the next Call would be tied itself
	rig.start_rpc(Shape::small);
	REQUIRE(!wait_for(100 * second, [&] { return rig.idle(); }),
		"a killed Call unties at once");
	rig.finish_within(40 * second, "a killed Call ties its transport for good");
	drill.link(0).cuts--;
}

void path_that_loses_data()
{
	Drill drill(Drill::Calls::tied, Sharing::nothing, 1);

	world.private_data = true;
	drill.start(3 * second);
	world.disturbed = world.silent_loss = true;
	drill.link(0).loses_data = true;
	sleep(100 * ms);
	REQUIRE(drill.flows_within(7 * second), "the hold never ends");
}

void stopped_server()
{
	Drill drill(Drill::Calls::tied, Sharing::nothing, 1);

	drill.start();
	world.disturbed = true;
	drill.rig().start_rpc(Shape::small).always_dropped = true;
	sleep(100 * ms);
	stop_nfsd();
	sleep(5 * second);
	for (Fields &event : read_file("events"))
		REQUIRE(event["event"] != "move_withheld", "a stopped server is blamed on a path");
	while (drill.rig().cancel_one()) {
	}
	start_nfsd();
	REQUIRE(drill.flows_within(3 * second), "the transport does not recover");
}

void tie_outlasts_table()
{
	Drill drill(Drill::Calls::tied, Sharing::nothing, 1);

	drill.paths().apply(2);
	drill.rig().start_warm();
	drill.start_load();
	Drill::cut(drill.link(1));
	sleep(500 * ms);
	drill.paths().apply(0);
	REQUIRE(!drill.flows_within(8 * second), "tied Calls move to the mount's own route");
	drill.link(1).cuts--;
	REQUIRE(wait_for(30 * second, [&] { return Paths::users_of(drill.link(0)) == 1; }),
		"the transport does not go back to its own route");
}

void both_links()
{
	Drill drill(Drill::Calls::free_to_move, Sharing::nothing);
	const u32 first = below(2);

	world.private_data = true;
	drill.start();
	Drill::cut(drill.link(0));
	Drill::cut(drill.link(1));
	sleep(10 * second + below(1500) * ms);
	drill.link(first).cuts--;
	REQUIRE(drill.flows_within(2500 * ms), "the RPCs do not resume");
	drill.link(1 - first).cuts--;
}

void frozen_or_healthy()
{
	Drill drill(Drill::Calls::free_to_move, Sharing::anything);

	drill.start();
	world.freezes = below(2);
	sleep(world.freezes != 0 ? 30 * second : 3 * second);
	world.freezes = 0;
	REQUIRE(drill.flows_within(1 * second), "the RPCs do not go on");
	REQUIRE(sum_of("moves") == 0 && sum_of("reconnects") == 0 && drill.knocks() == 0,
		"healthy paths cause a move, or another connection");
}

void first_contact()
{
	Drill drill(Drill::Calls::tied, Sharing::nothing, 1);
	const bool has_server = !one_in(3);
	const bool is_cut = has_server && one_in(2);

	world.disturbed = true;
	drill.paths().apply();
	drill.rig().start(has_server);
	if (is_cut)
		Drill::cut(drill.link(0));
	else
		unplug_device(drill.link(0).client);

	const Time start = now();
	const int status = drill.rig().ping();
	REQUIRE(status == (has_server ? 0 : -ECONNREFUSED) && now() - start < 3 * second,
		"the first contact ends with %d after %llu ms", status, (now() - start) / ms);
	if (is_cut)
		drill.link(0).cuts--;
	else
		plug_device(drill.link(0).client);
}

void changed_table()
{
	Drill drill(Drill::Calls::tied, Sharing::anything, 2);

	drill.rig().start_warm();
	drill.start_load();
	for (const u32 listed : {3U, 2U, 3U, 0U}) {
		const u32 on_second = listed == 3 ? 1 : listed;

		world.disturbed = true;
		drill.paths().apply(listed);
		REQUIRE(wait_for(3 * second,
				 [&] {
					 return Paths::users_of(drill.link(1)) == on_second &&
						Paths::users_of(drill.link(0)) == 2 - on_second;
				 }),
			"the transports do not follow table %u", listed);
		// More Calls than a drain can wait for at one look.
		drill.rig().start_rpcs(12, Shape::small);
	}
	drill.expect_no_pause_above(1 * second);
	REQUIRE(world.resends == 0, "a change of the table sends a Call twice");
}

// A drain waits for a slow Reply, or gives up. It loses neither that nor a callback.
void busy_drain()
{
	Drill drill(Drill::Calls::free_to_move, Sharing::nothing, 1);

	drill.start();
	world.disturbed = true;
	drill.rig().start_rpc(Shape::small).service_time = one_in(2) ? 700 * ms : 3 * second;
	drill.paths().apply(2);
	REQUIRE(wait_for(10 * second, [&] { return Paths::users_of(drill.link(1)) == 1; }),
		"the transport stays on a path that was removed");
	REQUIRE(drill.flows_within(1 * second) && world.resends == 0, "a drain sends a Call twice");
}

// Without a connection, nfsd would give up its recalls.
void idle_session_on_a_removed_path()
{
	Drill drill(Drill::Calls::free_to_move, Sharing::nothing, 1);

	drill.rig().has_session = true;
	drill.paths().apply(~0U);
	drill.rig().start_warm();
	drill.paths().apply(2);
	sleep(5 * second);
	REQUIRE(Paths::users_of(drill.link(0)) == 1, "an idle session loses its callbacks");
	world.disturbed = true;
	drill.rig().start_rpc(Shape::small);
	drill.rig().finish_within(1 * second, "the Call that ends a drain");
	REQUIRE(Paths::users_of(drill.link(1)) == 1, "a session stays on a path that was removed");
}

void bad_tables()
{
	const auto many = [](const char *before, u32 count, const char *after) {
		std::string text;

		for (u32 number = 1; number <= count; number++)
			text += before + std::to_string(number) + after;
		return text;
	};
	const std::string good = "server=host1 hold=7 path=any,host2\n";
	const std::pair<std::string, int> tables[] = {
		{"", -EINVAL},
		{good, -EINVAL},
		{good + good + "end\n", -EINVAL},
		{good + "end\n" + good, -EINVAL},
		{"server=host1\nend\n", -EINVAL},
		{"path=host1,host2\nend\n", -EINVAL},
		{"server=host1 path=host1\nend\n", -EINVAL},
		{"server=host1 path=host1,any\nend\n", -EINVAL},
		{"server=host1 path=host0,host2\nend\n", -EINVAL},
		{"server=host1 path=host100,host2\nend\n", -EINVAL},
		{"server=host1 path=any,host2 path=any,host2\nend\n", -EINVAL},
		{"server=host1 path=any,host2 hold=3601\nend\n", -EINVAL},
		{"server=host1 path=any,host2 hold=-1\nend\n", -EINVAL},
		{"server=host1 path=any,host2 hold=\nend\n", -EINVAL},
		{"server=host1 path=any,host2 port=1\nend\n", -EINVAL},
		{"server=host1" + many(" path=any,host", 9, "") + "\nend\n", -E2BIG},
		{many("server=host", 257, " path=any,host2\n") + "end\n", -E2BIG},
	};

	REQUIRE(write_table(many("server=host", 256, " path=any,host2\n") + "end") == 0 &&
			write_table(good + "end\n") == 0,
		"a good table is refused");
	for (const auto &[text, error] : tables) {
		REQUIRE(write_table(text) == error, "no error %d for: %.80s", error, text.c_str());

		std::vector<Fields> shown = read_file("paths");
		REQUIRE(shown.size() == 2 && shown[1]["hold"] == "7" && shown[1]["local"] == "any",
			"a table that is refused changes the one in force");
	}
}

} // namespace

void path_drill()
{
	one_of({silent_link, silent_link, removed_device, tied_calls, tied_calls, killed_calls,
		path_that_loses_data, stopped_server, tie_outlasts_table, both_links,
		frozen_or_healthy, first_contact, changed_table, busy_drain,
		idle_session_on_a_removed_path, bad_tables})();
}

} // namespace sim
