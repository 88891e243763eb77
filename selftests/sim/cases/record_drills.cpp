// SPDX-License-Identifier: GPL-2.0-only
// What /proc tells an admin, and what the admin can do there.
#include <sstream>

#include "rig.hpp"

namespace sim {
namespace {

u64 number(Fields &line, const char *key)
{
	return std::stoull(line.at(key));
}

// The line of the one peer that this role has, or the sum of all.
Fields peer_of(const char *role, bool is_sum = false)
{
	for (Fields &line : read_file("peers")) {
		if (line["role"] == role && (line["peer"] == "all") == is_sum)
			return line;
	}
	fail("the %s knows no peer", role);
}

Fields connection_of(const char *role, const char *state = nullptr)
{
	for (Fields &line : read_file("connections")) {
		if (line["role"] == role && (!state || line["state"] == state))
			return line;
	}
	fail("the %s has no connection", role);
}

// In the buckets from this one on.
u64 count_from(const std::string &counts, u32 first)
{
	std::istringstream text(counts);
	u64 sum = 0;
	u32 bucket = 0;

	for (std::string count; std::getline(text, count, ',');)
		sum += bucket++ >= first ? std::stoull(count) : 0;
	return sum;
}

// A server may still list the connection before, which is closing.
int close_one(const char *role)
{
	Fields line = connection_of(role, "established");
	const OnSide side(line["role"] == "client" ? client_side : server_side);

	world.disturbed = true;
	return close_connection(u32(number(line, "id")));
}

void counters_outlive_connections()
{
	constexpr u32 from_a_second_on = 17;
	Rig rig;

	rig.start_warm();
	rig.start_rpc(Shape::small).service_time = 1500 * ms;
	rig.finish_within(2 * second, "a slow RPC does not end");
	for (u32 round = 0; round < 3; round++) {
		rig.start_rpcs(4);

		const int status = close_one(one_of({"client", "server"}));
		REQUIRE(status == 0 || status == -EINPROGRESS, "a connection cannot be closed");
		rig.finish_within(15 * second, "an admin's close loses an RPC");
		sleep(3 * second);
		rig.warm_up();
	}
	expect_cause("closed_by_admin");
	REQUIRE(close_connection(1000) == -ENOENT, "a connection that is not there is closed");

	Fields client = peer_of("client");
	Fields server = peer_of("server");
	Fields all = peer_of("server", true);
	REQUIRE(number(server, "connects") == 4 && number(client, "connects") == 4 &&
			number(server, "rpcs") >= rig.rpcs_ended && all["rpcs"] == server["rpcs"],
		"a peer's counters do not outlive its connections");
	REQUIRE(count_from(client["rpc_counts"], 0) == rig.rpcs_ended,
		"the client's histogram misses RPCs");
	REQUIRE(count_from(client["rpc_counts"], from_a_second_on) == 1 &&
			count_from(server["nfsd_counts"], from_a_second_on) == 1 &&
			count_from(server["transport_counts"], from_a_second_on) == 0,
		"a slow nfsd is not told from a slow transport");
}

// Only a Call would bind them to the next connection.
void callbacks_put_off_a_close()
{
	const char *role = one_of({"client", "server"});
	Rig rig;

	rig.has_session = true;
	rig.start_warm();
	rig.start_callback();
	rig.finish_within(200 * ms, "a callback");
	REQUIRE(close_one(role) == -EINPROGRESS, "an idle client loses its callbacks");
	rig.warm_up();
	sleep(3 * second);
	REQUIRE(rig.attempts() == 1, "a close cuts off a burst of callbacks");
	rig.warm_up();
	REQUIRE(rig.attempts() > 1, "the next Call does not close the connection");

	rig.start_callback();
	rig.start_rpc(Shape::small).service_time = 2 * second;
	sleep(1500 * ms);
	REQUIRE(close_one(role) == 0, "a stalled connection cannot be closed");
	rig.finish_within(15 * second, "an admin's close loses an RPC");

	sleep(3 * second);
	rig.start_callback();
	rig.finish_within(200 * ms, "a callback");
	REQUIRE(close_one(role) == -EINPROGRESS, "an idle client loses its callbacks");
	REQUIRE(close_one(role) == 0, "an admin cannot insist");
	sleep(1 * second);
}

void age_outlives_connection()
{
	Rig rig;

	rig.timeout = 20 * second;
	rig.start_warm();
	world.disturbed = world.silent_loss = true;

	// Any other nfsd thread drops its resends.
	Exchange &slow = rig.start_rpc(Shape::small);
	slow.cached = true;
	slow.service_time = 46 * second;
	sleep(45 * second);

	Fields client = connection_of("client");
	Fields server = peer_of("server");
	REQUIRE(number(client, "reconnects") != 0 && number(client, "oldest_call_ms") > 44'000 &&
			number(server, "unanswered_ms") > 44'000,
		"a reconnect makes a Call look new");
	rig.finish_within(100 * second, "the RPC does not end");
	sleep(4 * second);
	REQUIRE(connection_of("client")["oldest_call_ms"] == "0" &&
			peer_of("server")["unanswered_ms"] == "0",
		"an answered Call still counts");
}

void failures_stay()
{
	Rig rig;

	rig.start_warm();
	world.disturbed = true;
	rig.link.mtu = 1024;
	break_queue_pair(*rig.network.queue_pair, retries_exceeded);
	sleep(3 * second);
	expect_cause("mtu_too_small");
	for (u32 round = 0; round < 130; round++) {
		rig.warm_up();
		rig.xprt->force_disconnect();
		sleep(3 * second);
	}
	expect_cause("mtu_too_small");

	std::vector<Fields> events = read_file("events");
	REQUIRE(number(events.back(), "seq") > events.size(), "the drill loses no history");
}

} // namespace

void record_drill()
{
	set_ample_budget();
	if (one_in(32))
		return failures_stay();
	one_of({counters_outlive_connections, callbacks_put_off_a_close,
		age_outlives_connection})();
}

} // namespace sim
