// SPDX-License-Identifier: GPL-2.0-only
/* What the C++ does to a live rpc_xprt and to its requests. */
#include <linux/sunrpc/auth.h>
#include <linux/sunrpc/clnt.h>
#include <linux/sunrpc/svc.h>
#include <linux/sunrpc/xprt.h>

#include <rpcrdma/shim/xprt.h>

#include "../compat/xprt.h"
#include "../internal.h"

void shim_xprt_get(struct rpc_xprt *xprt)
{
	xprt_get(xprt);
}

void shim_xprt_put(struct rpc_xprt *xprt)
{
	xprt_put(xprt);
}

struct net *shim_xprt_net(const struct rpc_xprt *xprt)
{
	return xprt->xprt_net;
}

struct shim_address shim_xprt_address(const struct rpc_xprt *xprt)
{
	return *(const struct shim_address *)&xprt->addr;
}

u32 shim_xprt_id(const struct rpc_xprt *xprt)
{
	return compat_xprt_id(xprt);
}

bool shim_xprt_carries_swap(const struct rpc_xprt *xprt)
{
	return atomic_read(&xprt->swapper) > 0;
}

bool shim_xprt_is_removed(const struct rpc_xprt *xprt)
{
	return compat_xprt_is_removed(xprt);
}

struct shim_xprt_counters shim_xprt_read_counters(const struct rpc_xprt *xprt)
{
	bool connected = test_bit(XPRT_CONNECTED, &xprt->state);

	return (struct shim_xprt_counters) {
		.binds = xprt->stat.bind_count,
		.connects = xprt->stat.connect_count,
		.connect_seconds = xprt->stat.connect_time / HZ,
		.idle_seconds = connected ? max((long)(jiffies - xprt->last_used), 0L) / HZ : 0,
		.sends = xprt->stat.sends,
		.receives = xprt->stat.recvs,
		.bad_xids = xprt->stat.bad_xids,
		.in_flight_sum = xprt->stat.req_u,
		.backlog_sum = xprt->stat.bklog_u,
	};
}

void shim_xprt_show_window(struct rpc_xprt *xprt, u32 credits)
{
	WRITE_ONCE(xprt->cwnd, (unsigned long)credits << RPC_CWNDSHIFT);
}

void shim_xprt_set_connected(struct rpc_xprt *xprt, u32 took_ms)
{
	xprt->connect_cookie++;
	xprt->stat.connect_count++;
	xprt->stat.connect_time += msecs_to_jiffies(took_ms);
	xprt_set_connected(xprt);
}

void shim_xprt_wake_connecting_tasks(struct rpc_xprt *xprt)
{
	xprt_wake_pending_tasks(xprt, -EAGAIN);
}

void shim_xprt_force_disconnect(struct rpc_xprt *xprt)
{
	xprt_force_disconnect(xprt);
}

void shim_xprt_disconnect_done(struct rpc_xprt *xprt)
{
	xprt_disconnect_done(xprt);
}

/*
 * XPRT_CWND_WAIT keeps tasks from the send lock. xprt_request_enqueue_transmit() clears it,
 * under queue_lock, for a request with rq_cong set, and puts that request first. Only
 * Replies to callbacks have rq_cong set.
 */
void shim_xprt_stall(struct rpc_xprt *xprt, bool callback_replies)
{
	struct rpc_rqst *next;

	spin_lock(&xprt->queue_lock);
	next = list_first_entry_or_null(&xprt->xmit_queue, struct rpc_rqst, rq_xmit);
	if (next && (callback_replies || !next->rq_cong))
		set_bit(XPRT_CWND_WAIT, &xprt->state);
	spin_unlock(&xprt->queue_lock);
	smp_mb(); /* pairs with the atomic update that precedes shim_xprt_resume() */
}

/* xprt_write_space() is the one exported way to offer the send lock to the next task. */
void shim_xprt_resume(struct rpc_xprt *xprt)
{
	if (!test_bit(XPRT_CWND_WAIT, &xprt->state))
		return;
	clear_bit(XPRT_CWND_WAIT, &xprt->state);
	xprt_wait_for_buffer_space(xprt);
	xprt_write_space(xprt);
}

struct rpc_rqst *shim_xprt_pin(struct rpc_xprt *xprt, u32 xid)
{
	struct rpc_rqst *request;

	spin_lock(&xprt->queue_lock);
	request = xprt_lookup_rqst(xprt, cpu_to_be32(xid));
	if (request)
		xprt_pin_rqst(request);
	spin_unlock(&xprt->queue_lock);
	return request;
}

u64 shim_request_round_trip_ns(const struct rpc_rqst *request)
{
	return ktime_to_ns(request->rq_rtt);
}

void shim_request_unpin(struct rpc_rqst *request)
{
	struct rpc_xprt *xprt = request->rq_xprt;

	spin_lock(&xprt->queue_lock);
	xprt_unpin_rqst(request);
	spin_unlock(&xprt->queue_lock);
}

void shim_request_complete_and_unpin(struct rpc_rqst *request, u32 length)
{
	struct rpc_xprt *xprt = request->rq_xprt;

	spin_lock(&xprt->queue_lock);
	xprt_complete_rqst(request->rq_task, length);
	xprt_unpin_rqst(request);
	spin_unlock(&xprt->queue_lock);
}

void shim_request_fail(struct rpc_rqst *request, int error)
{
	struct rpc_xprt *xprt = request->rq_xprt;

	spin_lock(&xprt->queue_lock);
	compat_fail_request(request, error);
	spin_unlock(&xprt->queue_lock);
}

void shim_request_describe(const struct rpc_rqst *request, struct shim_request *description)
{
	const struct rpc_cred *credential = request->rq_cred;

	describe_xdr(&request->rq_snd_buf, &description->send);
	describe_xdr(&request->rq_rcv_buf, &description->receive);
	description->xid = be32_to_cpu(request->rq_xid);
	description->timeout_ms = jiffies_to_msecs(request->rq_timeout);
	description->send_pages_eligible = request->rq_snd_buf.flags & XDRBUF_WRITE;
	description->receive_pages_eligible = request->rq_rcv_buf.flags & XDRBUF_READ;
	description->payload_wrapped = credential && compat_wraps_payload(credential->cr_auth);
	description->send_pages_transient = request->rq_release_snd_buf;
	description->device_memory = compat_has_device_memory(request);
}

void shim_request_describe_reply(const struct rpc_rqst *request, struct shim_xdr *reply)
{
	describe_xdr(&request->rq_rcv_buf, reply);
}

u8 *shim_request_buffer(const struct rpc_rqst *request)
{
	return request->rq_buffer;
}

void shim_request_set_buffers(struct rpc_rqst *request, u8 *call, u8 *reply)
{
	request->rq_buffer = call;
	request->rq_rbuffer = reply;
}

/* call_decode() insists that the two copies of the buffer agree. */
void shim_request_set_reply_head(struct rpc_rqst *request, u32 length)
{
	struct xdr_buf *buffer = &request->rq_rcv_buf;

	buffer->buflen = buffer->buflen - buffer->head[0].iov_len + length;
	buffer->head[0].iov_len = length;
	request->rq_private_buf.buflen = buffer->buflen;
	request->rq_private_buf.head[0].iov_len = length;
}

void shim_request_mark_sent(struct rpc_rqst *request)
{
	request->rq_xtime = ktime_get();
	request->rq_xmit_bytes_sent += request->rq_snd_buf.len;
}

const void *shim_request_mount(const struct rpc_rqst *request)
{
	return rcu_access_pointer(request->rq_task->tk_client->cl_xpi.xpi_xpswitch);
}

/* nfs_callback_up() gives the first transport a callback service only if there are sessions. */
bool shim_request_has_session(const struct rpc_rqst *request)
{
	bool has_service;

	rcu_read_lock();
	has_service = READ_ONCE(rcu_dereference(request->rq_task->tk_client->cl_xprt)->bc_serv);
	rcu_read_unlock();
	return has_service;
}

void shim_request_set_movable(struct rpc_rqst *request, bool movable)
{
	if (movable)
		request->rq_task->tk_flags |= COMPAT_TASK_MOVEABLE;
	else
		request->rq_task->tk_flags &= ~COMPAT_TASK_MOVEABLE;
}

void shim_request_start_over(struct rpc_rqst *request)
{
	rpc_restart_call(request->rq_task);
	rpc_wake_up_queued_task(&request->rq_xprt->pending, request->rq_task);
}

bool shim_callback_dispatch(struct rpc_xprt *xprt, struct rpc_rqst *storage, u32 xid, u8 *call,
			    u32 call_length, u8 *reply_page)
{
	bool accepted;

	memset(storage, 0, sizeof(*storage));
	storage->rq_xprt = xprt;
	storage->rq_xid = cpu_to_be32(xid);
	storage->rq_cong = 1; /* see shim_xprt_stall() */
	set_bit(RPC_BC_PA_IN_USE, &storage->rq_bc_pa_state);
	xdr_buf_init(&storage->rq_rcv_buf, call, call_length);
	storage->rq_rcv_buf.len = call_length;
	storage->rq_private_buf.len = call_length;
	xdr_buf_init(&storage->rq_snd_buf, reply_page, PAGE_SIZE);

	/* A kernel that clears bc_serv when the service ends does so under this lock. */
	spin_lock(&xprt->bc_pa_lock);
	accepted = xprt->bc_serv && xprt_get(xprt);
	if (accepted)
		compat_queue_callback(xprt->bc_serv, storage);
	spin_unlock(&xprt->bc_pa_lock);
	return accepted;
}
