// SPDX-License-Identifier: GPL-2.0-only
// The users of the two rpc_xprt classes: a mount, and the server's callbacks to it.
#pragma once

#include "rpc.hpp"

namespace sim {

// Lays a Call and the room for its Reply out as NFS's encoders do, with at most one item in each.
class Coder final : public Procedure {
public:
	Coder(Exchange &exchange, bool is_plain);

	void encode(shim_request &request, u8 *call, u8 *reply) override;
	void decode(const shim_xdr &reply, u32 length) override;

	bool pages_are_mapped() const override
	{
		return call_pages_.is_mapped() || reply_pages_.is_mapped();
	}

	// The Reply is larger than the room for it.
	void underestimate();

private:
	void encode_call(shim_xdr &buffer, u8 *memory);

	Exchange &exchange_;
	shim_request flags_{};
	PageVector call_pages_;
	PageVector call_tail_;
	PageVector reply_pages_;
	u32 call_base_ = pick_base();
	u32 reply_base_ = pick_base();
	u32 reply_head_ = 0;
	u32 head_slack_ = 0;
	u32 reply_room_ = 0; // in pages
	bool may_be_cut_ = false;

	static u32 pick_base()
	{
		return one_of({0U, 0U, below(page_size), below(page_size),
			       page_size - between(1, 8), below(size_t(3) * page_size)});
	}
};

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
	void finish_within(Time time, const char *what);
	// One RPC, after which the window is open.
	void warm_up();

	Link &link;
	net &network = keep<net>();
	rpc_xprt *xprt = nullptr;
	TaskQueue tasks;
	u32 rpcs_ended = 0;
	u32 callbacks_running = 0;
	Time timeout = 60 * second;
	bool soft = false;
	bool has_session = one_in(2); // NFSv4.1
	bool lossy = false;	      // nfsd drops some Calls
};

// The caller holds a reference to the connection. Fails unless the outcome is one that is allowed.
void call_back(svc_xprt &connection, Exchange &exchange);

} // namespace sim
