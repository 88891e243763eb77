// SPDX-License-Identifier: GPL-2.0-only
#include "table.hpp"

#include <rpcrdma/monitor/journal.hpp>

namespace rpcrdma::client {

ServerList::~ServerList()
{
	while (ServerPaths *each = pop_front())
		each->put();
}

ServerPaths *ServerList::find(const Address &server)
{
	for (ServerPaths &each : *this) {
		if (same_host(each.server(), server))
			return &each;
	}
	return nullptr;
}

void PathTable::replace(ServerList &fresh)
{
	ServerList before;

	before.take_all(servers);
	while (ServerPaths *given = fresh.pop_front()) {
		ServerPaths *known = before.find(given->server());

		if (known && known->has_same_paths(*given)) {
			const auto hold = given->set.with([](PathSet &set) { return set.hold; });

			known->set.with([&](PathSet &set) { set.hold = hold; });
			before.remove(*known);
			std::exchange(given, known)->put();
		}
		servers.push_back(*given);
	}
	edition.add(1);
}

} // namespace rpcrdma::client

using namespace rpcrdma;

rpcrdma_paths *rpcrdma_paths_create()
{
	Result<Owned<client::PathTable>> table = make<client::PathTable>();

	return table ? (*table).leak() : nullptr;
}

void rpcrdma_paths_destroy(rpcrdma_paths *paths)
{
	unmake(static_cast<client::PathTable *>(paths));
}

int rpcrdma_paths_replace(net *network, const char *text, u32 length)
{
	client::ServerList fresh;
	const Result<Done, client::TableError> parsed =
		client::parse_table(network, {text, length}, fresh);

	if (parsed) {
		const JournalLock lock;

		client::PathTable::of(network).replace(fresh);
		return 0;
	}
	if (const Result<Owned<Line>> line = make<Line>()) {
		**line << "the table of paths stays as it is: line " << parsed.error().line << ": "
		       << parsed.error().text;
		shim_log((*line)->finish());
	}
	return int(parsed.error().error);
}

int rpcrdma_show_paths(net *network, seq_file *file)
{
	const Result<Owned<Line>> made = make<Line>();

	if (!made)
		return to_errno(made);

	Line &line = **made;
	line.field("max_servers", client::max_servers).field("max_paths", client::max_paths);
	line.field("max_hold", client::max_hold_seconds).field("max_bytes", SHIM_PATHS_MAX_BYTES);
	shim_file_write_line(file, line.finish());

	const JournalLock lock;
	for (client::ServerPaths &server : client::PathTable::of(network).servers) {
		for (u32 index = 0; index < server.size(); index++) {
			server.print(line, index);
			shim_file_write_line(file, line.finish());
		}
	}
	return 0;
}
