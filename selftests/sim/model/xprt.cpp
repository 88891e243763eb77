// SPDX-License-Identifier: GPL-2.0-only
// shim/xprt.h, after net/sunrpc/xprt.c. What the kernel does under one lock is one step here.
#include "rpc.hpp"
#include "svc.hpp"

using namespace sim;

static_assert(sizeof(rpc_rqst) <= LAYOUT_REQUEST_SIZE);

namespace {

void wake_all(TaskQueue &tasks, int status)
{
	while (!tasks.empty())
		tasks.front()->wake_from(tasks, status);
}

void autoclose(rpc_xprt &xprt)
{
	spawn("autoclose", xprt.side, [&xprt] {
		xprt.connect_cookie++;
		xprt.close_wait = false;
		if (xprt.sender)
			shim_xprt_disconnect_done(&xprt);
		else
			rpcrdma_client_close(xprt.client);
		step();
		xprt.release_write(nullptr);
	});
}

// xprt_init_autodisconnect()
void watch_idleness(rpc_xprt &xprt)
{
	const Time timeout = xprt.settings.idle_timeout_ms * ms;

	while (!wait_until(std::min(xprt.idle_at, now() + timeout), [&] { return xprt.dying; })) {
		if (now() < xprt.idle_at)
			continue;
		xprt.idle_at = never;
		if (xprt.to_receive.empty() && !xprt.locked) {
			xprt.locked = true;
			autoclose(xprt);
		}
	}
}

void clear_write_space(rpc_xprt &xprt)
{
	if (std::exchange(xprt.write_space, false))
		xprt.lock_write_next(false);
}

void clear_window_wait(rpc_xprt &xprt)
{
	if (std::exchange(xprt.window_wait, false))
		xprt.lock_write_next(true);
}

// xprt_request_transmit()
int transmit_one(rpc_xprt &xprt, rpc_task &task)
{
	rpc_rqst *request = task.request;
	int status = task.final_status == signalled ? signalled : 0;

	if (xprt.close_wait)
		return -ENOTCONN;
	if (!task.has_reply() && status == 0) {
		const u32 cookie = xprt.connect_cookie;

		status = xprt.sender
				 ? rpcrdma_sender_send(xprt.sender, request)
				 : rpcrdma_client_send(xprt.client, request, request->is_callback);
		trace("send of %#x returns %d", request->encoded.xid, status);
		step();
		if (status != 0)
			return status;
		task.sent = true;
		xprt.counters.sends++;
		request->connect_cookie = cookie;
	}
	task.needs_transmit = false;
	std::erase(xprt.to_transmit, &task);
	step();
	task.wake_from(xprt.sending, status);
	return status;
}

void check_not_exposed(const rpc_rqst &request)
{
	const Coder &procedure = *request.task->procedure;

	REQUIRE(!procedure.pages_are_mapped() &&
			!slab_is_mapped(request.call_buffer, procedure.rpc.call_size) &&
			!slab_is_mapped(request.reply_buffer, procedure.rpc.reply_size),
		"RPC %#x ends while the device can reach its memory", procedure.xid);
}

} // namespace

// xprt_prepare_transmit(), with xprt_reserve_xprt() or xprt_reserve_xprt_cong().
bool rpc_xprt::lock_write(rpc_task &task)
{
	if (!locked && !write_space && !window_wait) {
		locked = true;
		send_task = &task;
	}
	if (locked && send_task == &task)
		return true;
	task.status = -EAGAIN;
	task.sleep_on(sending, task.soft || task.soft_connect ? task.request_timeout() : never);
	if (!task.needs_transmit)
		task.wake_from(sending, 0);
	return false;
}

void rpc_xprt::release_write(const void *holder)
{
	if (send_task != holder)
		return;
	clear_locked();
	lock_write_next(true);
}

void rpc_xprt::lock_write_next(bool heed_window)
{
	if (locked)
		return;
	locked = true;
	if (write_space || (heed_window && window_wait) || sending.empty())
		return clear_locked();

	rpc_task &next = *sending.front();
	send_task = &next;
	next.wake_from(sending, next.status);
}

void rpc_xprt::clear_locked()
{
	send_task = nullptr;
	if (close_wait)
		autoclose(*this);
	else
		locked = false;
}

void rpc_xprt::force_disconnect()
{
	if (std::exchange(close_wait, true))
		return;
	if (!locked) {
		locked = true;
		return autoclose(*this);
	}
	for (rpc_task *task : TaskQueue(pending)) {
		if (task == send_task)
			task->wake_from(pending, -ENOTCONN);
	}
}

void rpc_xprt::conditional_disconnect(u32 cookie)
{
	if (cookie == connect_cookie)
		force_disconnect();
}

void rpc_xprt::connect(rpc_task &task)
{
	if (!connected && !close_wait) {
		task.request->connect_cookie = connect_cookie;
		task.sleep_on(pending, task.request_timeout());
		if (const int error =
			    rpcrdma_client_connect(client, task.request, task.soft_connect)) {
			task.wake_from(pending, error);
			task.status = error;
		}
	}
	step();
	release_write(&task);
}

// A Reply to a callback has rq_cong set, and goes ahead of the Calls.
void rpc_xprt::enqueue_transmit(rpc_task &task)
{
	const auto is_call = [](const rpc_task *other) { return !other->request->is_callback; };

	if (task.request->is_callback) {
		clear_window_wait(*this);
		to_transmit.insert(std::ranges::find_if(to_transmit, is_call), &task);
	} else {
		to_transmit.push_back(&task);
	}
	task.needs_transmit = true;
}

void rpc_xprt::transmit(rpc_task &task)
{
	while (!to_transmit.empty()) {
		rpc_task &next = *to_transmit.front();

		next.request->pins++;
		step();
		const int status = transmit_one(*this, next);
		next.request->pins--;
		if (status < 0 && task.needs_transmit)
			task.status = status;
		if (status < 0 || (task.has_reply() && !task.needs_transmit))
			break;
		step();
	}
}

// xprt_request_dequeue_xprt()
void rpc_xprt::dequeue(rpc_task &task)
{
	wait([&] { return task.request->pins == 0; });
	task.needs_transmit = task.needs_reply = false;
	std::erase(to_transmit, &task);
	std::erase(to_receive, &task);
}

void rpc_xprt::release(rpc_task &task)
{
	rpc_rqst &request = *task.request;

	dequeue(task);
	step();
	release_write(&task);
	if (to_receive.empty()) // xprt_schedule_autodisconnect()
		idle_at = now() + settings.idle_timeout_ms * ms;
	step();
	if (request.is_callback)
		return without_sleeping(rpcrdma_client_callback_free, client, &request);
	if (request.call_buffer && sender) {
		rpcrdma_sender_free_buffers(&request);
	} else if (request.call_buffer) {
		const Time start = now();

		rpcrdma_client_free_buffers(client, &request);
		REQUIRE(now() - start < 1500 * ms, "fencing RPC %#x takes too long",
			task.procedure->xid);
		REQUIRE(!task.procedure->pages_are_mapped(),
			"RPC %#x is released while the device can reach its pages",
			task.procedure->xid);
	}
	slots_used--;
}

// xprt_destroy() keeps the send lock, and does not close first.
void rpc_xprt::put()
{
	REQUIRE(references != 0, "a transport loses more references than it had");
	if (--references != 0)
		return;
	might_sleep("xprt_destroy");
	wait([this] { return !locked; });
	locked = dying = true;
	spawn("xprt_destroy", side, [this] {
		if (sender)
			return rpcrdma_sender_destroy(sender);
		rpcrdma_client_callback_disable(client, ~0U);

		const void *allocation = allocation_start(client);

		rpcrdma_client_destroy(client);
		world.clients.erase(allocation);
	});
}

int shim_xprt_create(xprt_create *arguments, const shim_xprt_settings *settings,
		     rpcrdma_client *client, rpc_xprt **xprt)
{
	if (allocation_fails())
		return -ENOMEM;

	*xprt = &(keep<rpc_xprt>() = {client, nullptr, *arguments, current().side, *settings});
	if (client)
		world.clients.insert(allocation_start(client));
	if (settings->idle_timeout_ms != 0)
		spawn("idle timer", current().side, [made = *xprt] { watch_idleness(*made); });
	return 0;
}

int shim_xprt_create_sender(xprt_create *arguments, const shim_xprt_settings *settings,
			    rpcrdma_sender *sender, rpc_xprt **xprt)
{
	if (const int error = shim_xprt_create(arguments, settings, nullptr, xprt))
		return error;
	(*xprt)->sender = sender;
	(*xprt)->connected = true;
	(*xprt)->references++;
	arguments->connection->sender = *xprt;
	return 0;
}

void shim_xprt_free(rpc_xprt *xprt)
{
	might_sleep();
	REQUIRE(xprt->dying && !xprt->freed, "a transport is freed out of turn");
	xprt->freed = true;
}

void shim_xprt_get(rpc_xprt *xprt)
{
	REQUIRE(enter(xprt).references++ != 0, "a reference to a dying transport");
}

void shim_xprt_put(rpc_xprt *xprt)
{
	enter(xprt).put();
}

u32 shim_xprt_id(const rpc_xprt *)
{
	return 1;
}

net *shim_xprt_net(const rpc_xprt *xprt)
{
	return xprt->arguments.network;
}

shim_address shim_xprt_address(const rpc_xprt *xprt)
{
	return xprt->arguments.server;
}

bool shim_xprt_carries_swap(const rpc_xprt *)
{
	return one_in(8);
}

bool shim_xprt_is_removed(const rpc_xprt *xprt)
{
	return xprt->removed;
}

shim_xprt_counters shim_xprt_read_counters(const rpc_xprt *xprt)
{
	return xprt->counters;
}

void shim_xprt_show_window(rpc_xprt *xprt, u32 credits)
{
	REQUIRE(credits != 0 && credits <= enter(xprt).settings.slots, "a window of %u", credits);
}

void shim_xprt_set_connected(rpc_xprt *xprt, u32)
{
	REQUIRE(enter(xprt).send_task, "connected without the send lock");
	xprt->connect_cookie++;
	xprt->connected = true;
	xprt->counters.connects = ++xprt->arguments.network->connects;
}

void shim_xprt_wake_connecting_tasks(rpc_xprt *xprt)
{
	for (const rpc_task *task : enter(xprt).pending)
		REQUIRE(!xprt->connected || task->needs_transmit || task->request->received != 0 ||
				task->request->connect_cookie != xprt->connect_cookie,
			"a task that waits for its Reply is woken");
	wake_all(xprt->pending, -EAGAIN);
}

void shim_xprt_force_disconnect(rpc_xprt *xprt)
{
	enter(xprt).force_disconnect();
}

void shim_xprt_disconnect_done(rpc_xprt *xprt)
{
	enter(xprt).connected = false;
	clear_write_space(*xprt);
	clear_window_wait(*xprt);
	wake_all(xprt->pending, -ENOTCONN);
}

// This and the next follow shim/sunrpc/rpc.c.
void shim_xprt_stall(rpc_xprt *xprt, bool callback_replies)
{
	if (!enter(xprt).to_transmit.empty() &&
	    (callback_replies || !xprt->to_transmit.front()->request->is_callback))
		xprt->window_wait = true;
}

void shim_xprt_resume(rpc_xprt *xprt)
{
	if (!enter(xprt).window_wait)
		return;
	enter(xprt).window_wait = false;
	enter(xprt).write_space = true;
	clear_write_space(enter(xprt));
}

rpc_rqst *shim_xprt_pin(rpc_xprt *xprt, u32 xid)
{
	for (const rpc_task *task : enter(xprt).to_receive) {
		if (task->request->encoded.xid == xid) {
			task->request->pins++;
			return task->request;
		}
	}
	xprt->counters.bad_xids++;
	return nullptr;
}

void shim_request_unpin(rpc_rqst *request)
{
	process_context();
	REQUIRE(request->pins-- != 0, "a request is unpinned twice");
}

// xprt_complete_rqst()
void shim_request_complete_and_unpin(rpc_rqst *request, u32 length)
{
	rpc_xprt &xprt = enter(request->xprt);
	rpc_task &task = *request->task;

	trace("%#x completes with %u bytes", request->encoded.xid, length);
	REQUIRE(request->pins-- != 0 && task.needs_reply, "a request completes out of turn");
	check_not_exposed(*request);
	xprt.counters.receives++;
	request->received = length;
	task.needs_reply = false;
	std::erase(xprt.to_receive, &task);
	task.wake_from(xprt.pending, task.status);
}

void shim_request_fail(rpc_rqst *request, int error)
{
	rpc_xprt &xprt = enter(request->xprt);
	rpc_task &task = *request->task;

	REQUIRE(request->pins != 0, "a request that is not pinned is failed");
	if (task.final_status == 0)
		task.final_status = error;
	task.wake_from(xprt.pending, task.status);
}

void shim_request_describe(const rpc_rqst *request, shim_request *description)
{
	step();
	REQUIRE(request->pins != 0, "a look at a request that is not pinned");
	*description = request->encoded;
	description->timeout_ms = u32(request->task->timeout / ms);
}

void shim_request_describe_reply(const rpc_rqst *request, shim_xdr *reply)
{
	shim_request description;

	shim_request_describe(request, &description);
	*reply = description.receive;
}

u8 *shim_request_buffer(const rpc_rqst *request)
{
	return request->call_buffer;
}

void shim_request_set_buffers(rpc_rqst *request, u8 *call, u8 *reply)
{
	request->call_buffer = call;
	request->reply_buffer = reply;
}

void shim_request_set_reply_head(rpc_rqst *request, u32 length)
{
	REQUIRE(request->pins != 0 && length <= request->task->procedure->rpc.reply_size,
		"the head of a Reply is set out of turn, or beyond its buffer");
	request->encoded.receive.head_length = length;
}

void shim_request_mark_sent(rpc_rqst *request)
{
	REQUIRE(request->pins != 0, "a request that is not pinned is sent");
	request->sent_at = now();
	request->task->procedure->note_transmission(*request->xprt);
}

u64 shim_request_round_trip_ns(const rpc_rqst *request)
{
	REQUIRE(request->pins != 0, "a look at a request that is not pinned");
	return now() - request->sent_at;
}

const void *shim_request_mount(const rpc_rqst *request)
{
	return request->xprt->arguments.mount;
}

bool shim_request_has_session(const rpc_rqst *request)
{
	return request->xprt->serve_callback != nullptr;
}

void shim_request_set_movable(rpc_rqst *request, bool movable)
{
	request->task->movable = movable;
}

void shim_request_start_over(rpc_rqst *request)
{
	request->task->move_away();
}

bool shim_callback_dispatch(rpc_xprt *xprt, rpc_rqst *storage, u32 xid, u8 *call, u32 call_length,
			    u8 *reply_page)
{
	REQUIRE(enter(xprt).serve_callback, "a callback for a service that may be gone");
	if (xprt->references == 0)
		return false;
	xprt->references++;
	*storage = {.xprt = xprt,
		    .encoded = {.send = {.head = reply_page},
				.receive = {.head = call, .head_length = call_length},
				.xid = xid},
		    .is_callback = true};
	spawn("callback", xprt->side, [serve = xprt->serve_callback, storage] { serve(*storage); });
	return true;
}
