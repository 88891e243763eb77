// SPDX-License-Identifier: GPL-2.0-only
#include "paths.hpp"

#include <rpcrdma/shim/paths.h>

namespace sim {
namespace {

std::string name_of(const Adapter &adapter)
{
	return "host" + std::to_string(adapter.address);
}

} // namespace

Paths::Paths(Rig &rig, u32 count, Sharing sharing) : links{&rig.link}
{
	const bool iwarp = rig.link.client.profile.limits.iwarp;

	world.has_dead_ports = one_in(2);
	// A real work queue has hundreds of slots for the ids that wait on a dead port.
	if (world.has_dead_ports)
		world.hosts[client_side].control_slots = ~0U;
	while (links.size() < count) {
		const bool shares_local = sharing == Sharing::local_address ||
					  (sharing == Sharing::anything && one_in(3));
		const bool shares_remote =
			!shares_local && sharing == Sharing::anything && one_in(3);
		Adapter &client = shares_local ? rig.link.client : add_adapter(client_side, iwarp);

		world.links.push_back({client, shares_remote ? rig.link.server
							     : add_adapter(server_side, iwarp)});
		links.push_back(&world.links.back());
	}
}

Paths::~Paths()
{
	const auto is_knock = [](const rdma_cm_id *id) { return id->is_knock; };

	REQUIRE(write_table("end\n") == 0, "the table cannot be emptied");
	REQUIRE(wait_for(130 * second, [&] { return std::ranges::none_of(world.ids, is_knock); }),
		"a knock never ends");
}

void Paths::apply(u32 listed, Time hold)
{
	std::string paths;

	for (const Link *link : links) {
		const bool is_routed = &route(client_side, link->server.address) == link;

		if ((std::exchange(listed, listed >> 1) & 1) != 0)
			paths += " path=" +
				 (is_routed && one_in(4) ? "any" : name_of(link->client)) + "," +
				 name_of(link->server);
	}
	if (!paths.empty() && hold != never) {
		paths += " hold=" + std::to_string(hold / second);
		world.shortest_hold = std::min(world.shortest_hold, hold);
	}

	const std::string line = "server=" + name_of(links[0]->server) + paths + "\n";
	const int error = write_table((paths.empty() ? "" : line) + "end\n");
	REQUIRE(error == 0, "the table is refused with %d", error);
}

void Paths::allow_probes()
{
	for (Link *link : links) {
		for (Adapter *adapter : {&link->client, &link->server}) {
			while (adapter->profile.limits.iwarp ||
			       adapter->profile.has(refuses_empty_writes))
				swap_device(*adapter, pick_profile(adapter->side, false));
		}
	}
}

u32 Paths::users_of(const Link &link)
{
	return u32(std::ranges::count_if(world.ids, [&](const rdma_cm_id *id) {
		return id->side == client_side && id->link == &link && !id->is_knock &&
		       id->state == established;
	}));
}

int write_table(const std::string &text)
{
	const OnSide side(scripted_side); // where no allocation fails

	return rpcrdma_paths_replace(nullptr, text.data(), u32(text.size()));
}

u64 sum_of(const char *key)
{
	u64 sum = 0;

	for (Fields &line : read_file("connections"))
		sum += line["role"] == "client" ? std::stoull(line[key]) : 0;
	return sum;
}

u32 count_of(const char *key, const char *value)
{
	u32 count = 0;

	for (Fields &line : read_file("connections"))
		count += line["role"] == "client" && line[key] == value ? 1 : 0;
	return count;
}

} // namespace sim
