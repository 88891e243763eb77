// SPDX-License-Identifier: GPL-2.0-only
// The paths that the admin of a network namespace has given, in /proc/net/rpcrdma/paths.
#pragma once

#include <rpcrdma/kernel/handle.hpp>
#include <rpcrdma/shim/paths.h>

#include "server_paths.hpp"

namespace rpcrdma::client {

inline constexpr u32 max_servers = 256;
inline constexpr u32 max_hold_seconds = 3600;

// It has a reference to each.
struct ServerList : List<ServerPaths> {
	~ServerList();

	ServerPaths *find(const Address &server);
};

struct TableError {
	u32 line = 0;
	Errno error = Errno::invalid;
	const char *text = "";
};

// Sleeps. Documentation/admin/monitoring.md has the format.
Result<Done, TableError> parse_table(net *network, Span<const char> text, ServerList &servers);

// The JournalLock guards it.
struct PathTable : rpcrdma_paths {
	static PathTable &of(net *network)
	{
		return *static_cast<PathTable *>(shim_paths_of(network));
	}

	// Counts the changes to any table, and needs no lock.
	static inline constinit Atomic edition{0};

	// A server whose paths stay the same keeps what is known of them.
	void replace(ServerList &fresh);

	ServerList servers;
};

} // namespace rpcrdma::client
