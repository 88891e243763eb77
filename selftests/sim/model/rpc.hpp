// SPDX-License-Identifier: GPL-2.0-only
// The client side of sunrpc: transports (xprt.cpp) and tasks (task.cpp).
#pragma once

#include <rpcrdma/shim/xprt.h>

#include "cm.hpp"
#include "exchange.hpp"

struct svc_xprt;

namespace sim {

using TaskQueue = std::vector<rpc_task *>;

inline constexpr int moved = -EREMCHG;
inline constexpr int signalled = -512; // ERESTARTSYS

// Lays a Call and the room for its Reply out as NFS's encoders do, with at most one item in each.
class Coder {
public:
	Coder(Exchange &exchange, bool is_plain);

	void encode(shim_request &request, u8 *call, u8 *reply);
	void decode(const shim_xdr &reply, u32 length);

	bool pages_are_mapped() const
	{
		return call_pages_.is_mapped() || reply_pages_.is_mapped();
	}

	// Fails if the Call could run twice, since it now comes from another address.
	void note_transmission(const rpc_xprt &xprt);

	// The Reply is larger than the room for it.
	void underestimate();

	u32 xid;
	shim_rpc rpc{};
	bool has_sparse_reply = false;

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
	const ib_qp *sent_on_ = nullptr;

	static u32 pick_base()
	{
		return one_of({0U, 0U, below(page_size), below(page_size),
			       page_size - between(1, 8), below(size_t(3) * page_size)});
	}
};

} // namespace sim

struct xprt_create {
	net *network = nullptr;
	shim_address server{};
	svc_xprt *connection = nullptr; // bc_xprt
	const void *mount = nullptr;	// which the transports of nconnect share
};

struct rpc_rqst {
	rpc_xprt *xprt;
	rpc_task *task;
	shim_request encoded;
	u8 *call_buffer;
	u8 *reply_buffer;
	sim::Time sent_at;
	u32 pins;
	u32 received;
	u32 connect_cookie;
	bool is_callback;
};

// The parts of net/sunrpc/xprt.c keep their names there, less the prefix.
struct rpc_xprt {
	bool lock_write(rpc_task &task);
	void release_write(const void *holder);
	void lock_write_next(bool heed_window);
	void clear_locked();
	void force_disconnect();
	void conditional_disconnect(u32 cookie);
	void connect(rpc_task &task);
	void enqueue_transmit(rpc_task &task);
	void transmit(rpc_task &task);
	void dequeue(rpc_task &task);
	void release(rpc_task &task);
	void put();

	rpcrdma_client *client = nullptr;
	rpcrdma_sender *sender = nullptr; // of the server's callbacks
	xprt_create arguments;
	sim::Side side{};
	shim_xprt_settings settings{};
	u32 references = 1;
	u32 slots_used = 0;
	u32 connect_cookie = 0;
	shim_xprt_counters counters{};
	sim::Time idle_at = sim::never;

	const void *send_task = nullptr;
	bool locked = false;
	bool connected = false;
	bool close_wait = false;
	bool window_wait = false;
	bool write_space = false;
	bool removed = false;
	bool dying = false;
	bool freed = false;

	sim::TaskQueue sending;
	sim::TaskQueue pending;
	sim::TaskQueue to_transmit;
	sim::TaskQueue to_receive;

	void (*serve_callback)(rpc_rqst &) = nullptr; // bc_serv
};

// The states of net/sunrpc/clnt.c keep their names too.
struct rpc_task {
	using Action = void (rpc_task::*)();

	// Both return the task's status, once it has released everything.
	int call(rpc_xprt &transport, sim::Coder &coder);
	int reply_to_callback(rpc_rqst &callback);
	void signal();
	// Ends it here, as if rpc_task_set_transport() had given it to another transport.
	void move_away();

	void sleep_on(sim::TaskQueue &tasks, sim::Time until);
	void wake_from(sim::TaskQueue &tasks, int new_status);
	sim::Time request_timeout() const;
	bool has_reply() const { return !needs_reply && request->received != 0; }

	bool soft = false;
	bool soft_connect = false;
	bool no_connect = false;
	bool movable = false;
	bool no_retransmit_timeout = false;
	sim::Time initial_timeout = 60 * sim::second;

	rpc_xprt *xprt = nullptr;
	rpc_rqst *request = nullptr;
	sim::Coder *procedure = nullptr;
	sim::TaskQueue *queue = nullptr;
	sim::Time timeout = 0;
	int status = 0;
	int final_status = 0; // tk_rpc_status
	bool needs_transmit = false;
	bool needs_reply = false;
	bool sent = false;

private:
	int execute();
	void delay(sim::Time time);
	void end_with(int error);
	void reset_timeouts();
	void check_timeout();
	void timer();
	int prepare_receive();
	bool handle_transmitted();
	bool needs_retransmit() const;

	void call_allocate();
	void call_encode();
	void call_connect();
	void call_connect_status();
	void call_transmit();
	void call_transmit_status();
	void call_status();
	void call_decode();
	void call_bc_transmit();
	void call_bc_transmit_status();

	Action action_ = nullptr;
	sim::Time deadline_ = sim::never;
	sim::Time minor_deadline_ = 0;
	sim::Time major_deadline_ = 0;
	bool timer_armed_ = false;
};
