// SPDX-License-Identifier: GPL-2.0-only
// The users of the two rpc_xprt classes: a mount, and the server's callbacks to it.
#pragma once

#include "rpc.hpp"

namespace sim {

enum class Shape : u8 {
	any,
	small,
	write, // needs nothing that the transport does not keep in reserve
};

struct Mount {
	void mount();
	// Cancels what is left, as umount -f does.
	void unmount();

	// Each runs in a fibre of its own. Fails unless the outcome is one that is allowed.
	Exchange &start_rpc(Shape shape = Shape::any);
	void start_rpcs(u32 count, Shape shape = Shape::any);
	void start_callback();
	// The first RPC of a mount, which gives up if it cannot connect. Returns its status.
	int ping();
	bool cancel_one();
	bool idle() const { return tasks.empty() && callbacks_running == 0; }
	size_t attempts() const { return network.attempts.size(); }

	// Starts RPCs and callbacks, in bursts. Gives up at the deadline.
	void offer_load(u32 rpcs, Time deadline = never);
	// Until an RPC ends, or fewer than this are left. Only a disturbed world may take its time.
	bool await_room(size_t depth, Time deadline = never);
	void finish_within(Time time, const char *what);
	// One RPC, after which the window is open.
	void warm_up();

	Link &link;
	net &network = keep<net>();
	const void *switch_id = this; // another's makes this a further transport of that mount
	rpc_xprt *xprt = nullptr;
	TaskQueue tasks;
	u32 rpcs_ended = 0;
	u32 callbacks_running = 0;
	Time longest_rpc = 0;
	Time timeout = 60 * second;
	bool soft = false;
	bool has_session = one_in(2); // NFSv4.1
	bool only_reads = false;
	bool lossy = false; // nfsd drops some Calls
};

// The caller holds a reference to the connection. Fails unless the outcome is one that is allowed.
void call_back(svc_xprt &connection, Exchange &exchange);

} // namespace sim
