// SPDX-License-Identifier: GPL-2.0-only
// Several ways from the first mount to its server, and the table that lists them.
#pragma once

#include "rig.hpp"

namespace sim {

class Paths {
public:
	enum class Sharing : u8 { nothing, local_address, anything };

	// Adds adapters and links. The first path is the mount's own link.
	Paths(Rig &rig, u32 count, Sharing sharing);
	// Waits for the knocks that outlive a mount.
	~Paths();

	// With those of the paths whose bits are set.
	void apply(u32 listed = ~0U, Time hold = never);
	// Gives all adapters a device that takes probes and answers them.
	void allow_probes();
	// The transports that are connected over the link.
	static u32 users_of(const Link &link);

	std::vector<Link *> links;
};

int write_table(const std::string &text);
// Over the lines of the transports.
u64 sum_of(const char *key);
u32 count_of(const char *key, const char *value);

} // namespace sim
