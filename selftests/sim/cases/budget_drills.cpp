// SPDX-License-Identifier: GPL-2.0-only
// How a server divides its memory and its credits among a few clients.
#include <span>

#include "crowd.hpp"
#include "rig.hpp"

namespace sim {
namespace {

constexpr u32 most_credits = 64;

bool has_deep_queues()
{
	return !world.adapters[server_side].profile.has(narrowed);
}

Crowd::Client &add_client(Crowd &crowd)
{
	Crowd::Client &client = crowd.add();

	crowd.offer(client, Workload::small(), 1);
	crowd.finish_within(200 * ms, "the first Call of a client");
	return client;
}

Crowd::Client &add_busy_client(Crowd &crowd)
{
	Crowd::Client &client = add_client(crowd);

	REQUIRE(client.grant <= 4, "a new client gets %u credits", client.grant);
	crowd.offer(client, Workload::small(), 99, one_of({1, 3, 64}));
	crowd.finish_within(1 * second, "one client alone");
	REQUIRE(client.grant == most_credits || !has_deep_queues(), "100 Calls earn %u credits",
		client.grant);
	return client;
}

// The Receives that a silent client has left posted go back as its Calls take them.
void window_comes_and_goes(Crowd &crowd)
{
	Crowd::Client &client = add_busy_client(crowd);
	const Workload small = Workload::small();

	for (u32 count = 0; count < 90; count++) {
		sleep(count == 0 ? 3 * second : 300 * ms);
		crowd.offer(client, small, 1);
	}
	sleep(4 * second);
	REQUIRE(client.grant <= 4 && read_budget("credits", "used") == 0,
		"a calm client keeps %u credits", client.grant);
}

// The in-tree client then sends as many new ones, and iWARP would not retry them.
void all_calls_are_cancelled(Crowd &crowd)
{
	Crowd::Client &client = one_in(2) ? add_busy_client(crowd) : add_client(crowd);
	const Workload small = Workload::small();

	world.freezes++;
	for (u32 round = 0; round < 2; round++) {
		client.in_flight = 0;
		crowd.offer(client, small, client.grant, client.grant);
		sleep(20 * ms);
	}
	client.in_flight *= 2;
	world.freezes--;
	crowd.finish_within(1 * second, "the Calls after cancelled ones");
}

// The in-tree client posts Receives for the grant of each Reply, once it gets round to it.
void replies_to_cancelled_calls_come_at_once(Crowd &)
{
	Peer &peer = keep<Peer>();
	const Frame call = short_call(accepted_exchange());
	const u32 calls = has_deep_queues() ? between(5, 100) : 4;

	peer.always_announces = true;
	peer.receives_posted = 4;
	REQUIRE(peer.connect(4), "the server refuses a connection");
	world.freezes++;
	for (u32 count = 0; count < calls; count++) {
		peer.send(call);
		sleep(1 * ms);
	}
	world.freezes--;
	for (const Time start = now(); peer.inbox.size() < calls; sleep(2 * ms)) {
		if (!peer.inbox.empty())
			peer.receives_posted =
				std::max(*peer.receives_posted, peer.inbox.back().credits);
		REQUIRE(now() - start < 400 * ms, "Replies to cancelled Calls are held back");
	}
	peer.close();
}

// libevpl and illumos.
void first_calls_ignore_the_grant(Crowd &)
{
	Peer &peer = keep<Peer>();

	peer.announces = false;
	peer.expects_receives = has_deep_queues();
	REQUIRE(peer.connect(4), "the server refuses a connection");
	for (u32 count = 0; count < most_credits; count++)
		peer.send(short_call(accepted_exchange()));
	REQUIRE(wait_for(1 * second, [&] { return peer.inbox.size() == most_credits; }),
		"a client without private data is not served");
	peer.close();
}

void greedy_and_light_clients(Crowd &crowd)
{
	constexpr u32 greedy = 16;
	constexpr u32 light = 6;
	const Workload bulk[] = {Workload::write(256 * KiB), Workload::read(512 * KiB),
				 Workload::write(MiB), Workload::read(384 * KiB)};
	const Workload small[] = {Workload::small(), Workload::read(4 * KiB),
				  Workload::write(4 * KiB)};

	set_tiny_budget(64);
	for (u32 index = 0; index < greedy + light; index++)
		add_client(crowd);
	for (const Workload &workload : bulk)
		workload.exchange->service_time =
			Time(workload.read_length + workload.write_length) * 100;
	for (u32 index = 0; index < greedy; index++)
		crowd.offer(crowd.clients[index], bulk[index % std::size(bulk)], 1000, 16);

	const auto bytes_of = [&](u32 index) {
		const Crowd::Client &client = crowd.clients[index];

		return u64(client.replies) *
		       (client.workload.read_length + client.workload.write_length);
	};
	sleep(200 * ms);
	for (Crowd::Client &client : crowd.clients)
		client.replies = 0;
	// At any moment two clients may be three turns apart, however long this runs.
	REQUIRE(wait_for(10 * second, [&] { return bytes_of(0) >= u64(20) * MiB; }),
		"a greedy client starves");

	u64 least = ~0ULL;
	u64 most = 0;
	for (u32 index = 0; index < greedy; index++) {
		least = std::min(least, bytes_of(index));
		most = std::max(most, bytes_of(index));
	}
	REQUIRE(most <= least * 6 / 5, "greedy clients get from %llu to %llu KiB", least / KiB,
		most / KiB);

	world.freezes++;
	sleep(200 * ms);
	REQUIRE(read_budget("transfers", "waiting") != 0, "the budget is not full");

	const size_t before = connections_with_calls();
	for (u32 index = 0; index < light; index++)
		crowd.offer(crowd.clients[greedy + index], small[index % std::size(small)], 1);
	REQUIRE(wait_for(10 * ms, [&] { return connections_with_calls() == before + light; }),
		"a small Call waits for memory");
	crowd.stop_offering();
	world.freezes--;
	crowd.finish_within(10 * second, "greedy clients");
}

// Each would keep the chunks of its READ, and the share for messages has room for only a few.
void modest_clients(Crowd &crowd)
{
	const Workload read = Workload::read(128 * KiB);

	set_tiny_budget(28);
	for (u32 count = 0; count < 24; count++) {
		crowd.offer(add_client(crowd), read, 1);
		crowd.finish_within(200 * ms, "a modest READ");
	}
	sleep(50 * ms);
	REQUIRE(read_budget("messages", "used") <= read_budget("messages", "limit") * 3 / 4,
		"caches fill the share for messages");
}

// Without memory the connection has one Send buffer, and a small Call always waits for it.
void write_among_small_calls(Crowd &)
{
	Peer &peer = keep<Peer>();
	const Frame small = short_call(accepted_exchange());
	const Workload write = Workload::write(4 * KiB);

	peer.always_announces = true;
	REQUIRE(peer.connect(4), "the server refuses a connection");
	sleep(100 * ms);
	world.hosts[server_side].out_of_memory++;
	for (u32 sent = 0; sent < 40; sent++) {
		REQUIRE(wait_for(1 * second, [&] { return sent < peer.inbox.size() + 4; }),
			"small Calls are not answered");
		peer.send(sent == 10 ? make_call(peer, write) : small);
	}
	REQUIRE(write.exchange->times_run != 0, "small Calls starve a WRITE");
	world.hosts[server_side].out_of_memory--;
	peer.close();
}

Peer &connect_deaf_peer(u32 reads)
{
	Peer &deaf = keep<Peer>();
	const Workload large = Workload::read(500 * KiB);

	deaf.not_ready_retries = endless_retries;
	REQUIRE(deaf.connect(4), "the server refuses a connection");
	deaf.deaf = true;
	for (u32 count = 0; count < reads; count++)
		deaf.send(make_call(deaf, large));
	sleep(100 * ms);
	return deaf;
}

void read_beside_a_deaf_peer(Crowd &crowd, u32 its_reads, Time limit, const char *what)
{
	Crowd::Client &other = add_client(crowd);
	Peer &deaf = connect_deaf_peer(its_reads);

	crowd.offer(other, Workload::read(MiB), 1);
	crowd.finish_within(limit, what);
	deaf.close();
}

// It holds too many pages for the other's Call, and takes no Replies.
void deaf_client(Crowd &crowd)
{
	set_tiny_budget(14);
	read_beside_a_deaf_peer(crowd, 4, 8 * second,
				"a Call behind a client that takes no messages");
}

// It asks for more than the whole share, and takes no Replies for now.
void slow_reader(Crowd &crowd)
{
	set_tiny_budget(28);
	read_beside_a_deaf_peer(crowd, has_deep_queues() ? 16 : 4, 200 * ms,
				"a READ beside a slow client");
}

// Four are served at a time, so a round takes over a second.
void long_line(Crowd &crowd)
{
	const Workload bulk = Workload::read(MiB);

	set_tiny_budget(28);
	bulk.exchange->service_time = 300 * ms;

	Peer &slow = connect_deaf_peer(1);
	for (u32 count = 0; count < 16; count++)
		add_client(crowd);
	for (Crowd::Client &client : crowd.clients)
		crowd.offer(client, bulk, 1000);
	sleep(7 * second);
	REQUIRE(slow.is_up(), "a slow client is closed although the line moves");
	slow.close();

	Crowd::Client &newcomer = crowd.add();
	crowd.offer(newcomer, Workload::read(MiB), 1);
	REQUIRE(wait_for(600 * ms, [&] { return newcomer.replies == 1; }),
		"the first Call of a client waits for a whole round");
	crowd.stop_offering();
	crowd.finish_within(10 * second, "a long line");
}

void credits_run_out(Crowd &crowd)
{
	set_tiny_budget(4);
	crowd.offer(add_client(crowd), Workload::small(), 200);
	crowd.finish_within(1 * second, "a client that is denied credits");
	REQUIRE(read_budget("credits", "shortages") <= 2, "each Call asks the budget for credits");
}

void host_runs_short(Crowd &crowd)
{
	Crowd::Client &client = add_client(crowd);

	// It must have had a tick.
	for (u32 count = 0; count < 3; count++) {
		sleep(400 * ms);
		crowd.offer(client, Workload::write(200 * KiB), 4, 4);
		crowd.finish_within(100 * ms, "WRITEs");
	}
	sleep(1 * ms);
	REQUIRE(rpcrdma_cached_pages() >= 200 * KiB / page_size, "nothing is cached");
	without_sleeping(rpcrdma_shed_pages, rpcrdma_cached_pages());
	sleep(10 * ms);
	REQUIRE(rpcrdma_cached_pages() == 0, "the shrinker frees nothing");
}

// They take no place of nfsd's from those who do send Calls.
void silent_clients(Crowd &crowd)
{
	std::vector<Peer *> silent(30);

	std::ranges::generate(silent, [] { return &connect_peer(); });
	add_client(crowd);
	sleep(62 * second);
	expect_cause("no_first_call");
	for (Peer *peer : silent) {
		REQUIRE(!peer->is_up(), "a silent client stays connected");
		peer->close();
	}
}

// nfsd never comes to trust them, so most of them wait in the backlog.
void strangers(Crowd &crowd)
{
	const Workload large = {&new_exchange(24, 24), MiB};
	std::vector<Peer *> peers(70);

	large.exchange->reply.add_item(large.read_length);
	set_tiny_budget(64);
	std::ranges::generate(peers, [] { return &connect_peer(); });
	for (Peer *peer : peers)
		peer->send(short_call(new_exchange(24, 24)));
	sleep(3 * second);
	for (Peer *peer : std::span(peers).last(20))
		peer->send(make_call(*peer, large));
	crowd.offer(crowd.add(), Workload::read(MiB), 1);
	crowd.finish_within(2500 * ms, "a client that comes after strangers");
	for (Peer *peer : peers)
		peer->close();
}

// Strangers take all the trials. Those on trial could otherwise wait for the memory of the last.
void large_call_in_the_backlog(Crowd &)
{
	std::vector<Peer *> peers(30);

	std::ranges::generate(peers, [] { return &connect_peer(); });
	for (Peer *peer : std::span(peers).first(peers.size() - 1))
		peer->send(short_call(new_exchange(24, 24)));
	sleep(200 * ms);

	const u64 before = read_budget("transfers", "used");
	peers.back()->send(make_call(*peers.back(), Workload::read(MiB)));
	sleep(200 * ms);
	REQUIRE(peers.back()->inbox.empty(), "the last client is not in the backlog");
	REQUIRE(read_budget("transfers", "used") == before,
		"a connection in the backlog holds memory for transfers");
	// The first trials last 2 s, and another stranger may then get the only one for as long.
	REQUIRE(wait_for(4 * second, [&] { return !peers.back()->inbox.empty(); }),
		"a large Call never leaves the backlog");
	for (Peer *peer : peers)
		peer->close();
}

// There are more than the budget has room for.
void strangers_fill_the_budget(Crowd &crowd)
{
	const bool are_silent = one_in(2);
	std::vector<Peer *> peers;

	set_tiny_budget(28);
	for (u32 count = 0; count < 150; count++) {
		peers.push_back(&connect_peer());
		if (!are_silent)
			peers.back()->send(short_call(new_exchange(24, 24)));
		// The first may be closed for room by the time that the costliest have filled it.
		sleep(80 * ms);
	}
	expect_cause("over_budget");
	crowd.offer(crowd.add(), Workload::small(), 1);
	crowd.finish_within(2500 * ms, "a client that comes after many strangers");
	for (Peer *peer : peers)
		peer->close();
}

// Fewer than a dozen take a sixteenth of this budget's share for connections.
void first_clients_get_long_send_queues(Crowd &)
{
	constexpr u32 long_depth = 255;
	constexpr u32 most_sges = 19;
	const shim_device_limits &limits = world.adapters[server_side].profile.limits;
	const bool is_software =
		limits.driver == SHIM_DRIVER_RXE || limits.driver == SHIM_DRIVER_SIW;
	std::vector<Peer *> peers(12);

	set_tiny_budget(28);
	for (Peer *&peer : peers)
		peer = &connect_peer();

	const u32 first = peers.front()->id->peer->qp->shape.send_depth;
	const u32 last = peers.back()->id->peer->qp->shape.send_depth;
	REQUIRE(last * std::min(limits.max_send_sges, most_sges) <= 64 * most_sges,
		"one of many clients gets a Send Queue of %u entries", last);
	REQUIRE(first == (is_software ? last : long_depth) || !has_deep_queues(),
		"the first client gets a Send Queue of %u entries", first);
	for (Peer *peer : peers)
		peer->close();
}

} // namespace

void budget_drill()
{
	if (one_in(24))
		return crowd_drill(between(100, 200));
	schedule_calmly();
	set_ample_budget();
	world.private_data = true;
	rpcrdma_settings.server_credits.value = most_credits;
	rpcrdma_settings.server_message_size.value = 8 * KiB;
	start_nfsd(8);
	{
		Crowd crowd;

		if (one_in(16))
			one_of({greedy_and_light_clients, greedy_and_light_clients, long_line})(
				crowd);
		else if (one_in(8))
			one_of({strangers, strangers_fill_the_budget, modest_clients})(crowd);
		else
			one_of({window_comes_and_goes, all_calls_are_cancelled,
				replies_to_cancelled_calls_come_at_once,
				first_calls_ignore_the_grant, deaf_client, write_among_small_calls,
				slow_reader, credits_run_out, host_runs_short, silent_clients,
				large_call_in_the_backlog,
				first_clients_get_long_send_queues})(crowd);
	}
	stop_nfsd();
}

} // namespace sim
