// SPDX-License-Identifier: GPL-2.0-only
// One server and many clients: they connect, idle, flood it, and come back after its restart.
#include <cstdio>

#include "crowd.hpp"
#include "rig.hpp"

namespace sim {
namespace {

constexpr Time to_rest = 4 * second;
constexpr Time probe_interval = 60 * second;

// Enough for 10,000 on the device whose queues cost the most.
void set_budget_for_a_crowd()
{
	set_ample_budget();
	rpcrdma_settings.server_budget_mib.value = 6 * 1024;
}

// Returns the time that it took.
Time connect_in_turn(Crowd &crowd, u32 clients)
{
	const Workload small = Workload::small();
	const Time start = now();

	for (u32 count = 0; count < clients; count++) {
		Crowd::Client &client = crowd.add();

		client.is_hurried = count % 4 != 0;
		crowd.offer(client, small, 1);
		crowd.finish_within(200 * ms, "the first Call of a client");
	}
	REQUIRE(count_records() == clients + 1, "the list of connections is not complete");
	return now() - start;
}

void stay_idle(Crowd &crowd, Time first_connect)
{
	const bool is_probed = !world.adapters[server_side].profile.limits.iwarp;

	sleep(to_rest);

	const u64 at_rest = world.work_items_run;
	sleep(first_connect + probe_interval - now());
	REQUIRE(world.work_items_run == at_rest, "%llu work items run for idle connections",
		world.work_items_run - at_rest);
	sleep(probe_interval - 2 * second);
	for (const Crowd::Client &client : crowd.clients)
		REQUIRE(client.peer->probes == (is_probed ? 1 : 0),
			"an idle client has had %u probes", client.peer->probes);
}

// The budget is lowered to what the connections take, which also makes the other shares tight.
void refuse_one_more()
{
	const u64 used = read_budget("connections", "used");

	rpcrdma_settings.server_budget_mib.value = u32(used * 3 / 2 / MiB) + 1;

	std::vector<Peer *> peers;
	do {
		REQUIRE(peers.size() < 16, "connections beyond the budget are accepted");
		peers.push_back(&keep<Peer>());
	} while (peers.back()->connect(1));
	expect_cause("over_budget");
	for (Peer *peer : peers)
		peer->close();
}

void flood(Crowd &crowd)
{
	// Two in three clients offer four of these. Once the Send buffers have run out, only two of
	// each client ask for memory, and those must exceed the share.
	const u64 enough = read_budget("transfers", "limit") / crowd.clients.size();
	const u32 size = std::max(u32(enough) & ~3U, 24 * KiB);
	const Workload loads[] = {Workload::write(size), Workload::read(size), Workload::small()};
	const u64 idle = world.server_bytes;

	world.freezes++;
	for (Crowd::Client &client : crowd.clients) {
		crowd.offer(client, loads[below(std::size(loads))], 4, 4);
		sleep(50 * us);
	}
	sleep(500 * ms);
	REQUIRE(read_budget("transfers", "waiting") != 0, "the flood does not fill the budget");
	world.freezes--;
	crowd.finish_within(30 * second, "a flood");
	sleep(to_rest);
	REQUIRE(read_budget("messages", "used") + read_budget("transfers", "used") == 0,
		"the memory of a flood does not come back");

	constexpr u64 of_journal = u64(256) * KiB;
	REQUIRE(world.server_bytes <= idle + read_budget("credits", "used") + of_journal,
		"%llu KiB stay after a flood", (world.server_bytes - idle) / KiB);
}

Time restart(Crowd &crowd)
{
	const Workload small = Workload::small();

	set_budget_for_a_crowd();
	stop_nfsd();
	for (Crowd::Client &client : crowd.clients) {
		crowd.offer(client, small, 1);
		sleep(250 * ms / crowd.clients.size());
	}
	sleep(500 * ms);

	const Time start = now();
	start_nfsd(8);
	crowd.finish_within(60 * second, "the clients after a restart");
	REQUIRE(world.evictions == 0, "nfsd evicts %u connections", world.evictions);
	return now() - start;
}

} // namespace

void crowd_drill(u32 clients)
{
	constexpr u64 steps_for_each = 40'000;

	schedule_calmly(clients * steps_for_each);
	world.private_data = true;
	// All their queues take longer than a hurried client waits.
	world.firmware_time = 3 * second / clients;
	rpcrdma_settings.server_credits.value = 64;
	rpcrdma_settings.server_message_size.value = 4 * KiB;
	set_budget_for_a_crowd();
	start_nfsd(8);
	{
		Crowd crowd;
		const Time start = now();
		const Time in_turn = connect_in_turn(crowd, clients);

		stay_idle(crowd, start);
		refuse_one_more();
		flood(crowd);

		const Time at_once = restart(crowd);
		REQUIRE(at_once <= in_turn * 3 / 2 && crowd.withdrawals != 0,
			"%u clients connect in turn in %llu ms, and at once in %llu, with %u withdrawals",
			clients, in_turn / ms, at_once / ms, crowd.withdrawals);
		if (clients > 1000)
			printf("%u clients connect in turn in %llu ms, and at once in %llu, with %u withdrawals\n",
			       clients, in_turn / ms, at_once / ms, crowd.withdrawals);
	}
	stop_nfsd();
}

} // namespace sim
