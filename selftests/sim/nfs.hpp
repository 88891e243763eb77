// SPDX-License-Identifier: GPL-2.0-only
// The users of the two rpc_xprt classes: a mount, and the server's callbacks to it.
#pragma once

#include "rpc.hpp"

struct svc_xprt;

namespace sim {

enum class Shape : u8 {
	any,
	small,
	write, // needs nothing that the transport does not keep in reserve
};

struct Mount {
	// Both run on the client's side. An unmount cancels what is left, as umount -f does.
	void mount();
	void unmount();

	// Each runs in a fibre of its own. Fails unless the outcome is one that is allowed.
	Exchange &start_rpc(Shape shape = Shape::any);
	void start_callback();
	// The first RPC of a mount, which gives up if it cannot connect. Returns its status.
	int ping();
	bool cancel_one();
	bool idle() const { return tasks.empty() && callbacks_running == 0; }

	rpc_xprt *xprt = nullptr;
	TaskQueue tasks;
	u32 callbacks_running = 0;
	Time timeout = 60 * second;
	bool soft = false;
	bool has_session = false; // NFSv4.1
	bool lossy = false;	  // nfsd drops some Calls
};

// The caller holds a reference to the connection. Fails unless the outcome is one that is allowed.
void call_back(svc_xprt &connection, Exchange &exchange);

} // namespace sim
