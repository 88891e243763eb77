// SPDX-License-Identifier: GPL-2.0-only
// A mount, the RPCs that it sends, and the callbacks that it gets.
#include "nfs.hpp"
#include "svc.hpp"

namespace sim {
namespace {

Exchange &pick_exchange(Shape shape)
{
	const auto noise = [&] {
		return shape == Shape::any && one_in(12) ? pick_size(12 * KiB) : between(16, 300);
	};
	const u32 call_noise = noise();
	Exchange &exchange = new_exchange(call_noise, noise());
	const auto add_item = [](Message &message, u32 length) {
		message.add_item(std::min(length, max_message - message.size() - 256));
		if (one_in(3))
			add_noise(message.bytes, 4 * between(1, 32));
	};

	exchange.service_time = one_in(2) ? 0 : skewed(2 * ms);
	if (shape == Shape::write || (shape == Shape::any && one_in(2)))
		add_item(exchange.call, pick_size(MiB));
	if (shape == Shape::any && one_in(2))
		add_item(exchange.reply, pick_size(MiB));
	exchange.wrapped = shape != Shape::small && one_in(5);
	exchange.to_defer = shape == Shape::any && one_in(10);
	exchange.cached = exchange.reply.items.empty() && one_in(2);
	return exchange;
}

// svc_process_bc()
void serve_callback(rpc_rqst &request)
{
	shim_request &encoded = request.encoded;
	const Exchange *exchange = find_exchange(encoded.xid);
	rpc_xprt &xprt = *request.xprt;

	REQUIRE(exchange, "a callback that nobody made");
	sleep(exchange->service_time);
	if (!exchange->garbled)
		exchange->call.check(read_xdr(encoded.receive, length_of(encoded.receive)), false,
				     "Callback");
	encoded.send.head_length = exchange->reply.size();
	write_xdr(encoded.send, exchange->reply.bytes);
	rpc_task().reply_to_callback(request);
	xprt.put();
}

Exchange &new_callback(u32 max_payload)
{
	const auto noise = [&] { return one_in(4) ? max_payload - 8 : below(max_payload - 8); };
	const u32 call_noise = noise();
	Exchange &exchange = new_exchange(call_noise, noise());

	exchange.service_time = skewed(2 * ms);
	return exchange;
}

} // namespace

// nfsd4_run_cb_work(). rpc_create() reuses the sender of a connection.
void call_back(svc_xprt &connection, Exchange &exchange)
{
	static bool creating;
	xprt_create arguments = {.connection = &connection};
	rpc_xprt *sender = nullptr;

	wait([] { return !creating; });
	creating = true;
	if (connection.sender)
		(sender = connection.sender)->references++;
	else if (rpcrdma_sender_create(connection.server, &arguments, &sender) != 0)
		REQUIRE(world.disturbed, "no callback sender");
	creating = false;
	if (!sender)
		return;

	Coder coder(exchange, true);
	rpc_task task;
	task.soft = task.no_connect = true;
	task.initial_timeout = 3 * second;
	const int status = task.call(*sender, coder);
	REQUIRE(status == 0 || world.disturbed || exchange.may_fail, "callback %#x fails with %d",
		exchange.xid, status);
	sender->put();
}

void Mount::mount()
{
	const OnSide side(client_side);
	xprt_create arguments = {&network, {{link.server.address}}, nullptr, switch_id};

	while (const int error = rpcrdma_client_create(&arguments, &xprt)) {
		REQUIRE(error == -ENOMEM && world.disturbed, "cannot mount: error %d", error);
		sleep(100 * ms);
	}
	if (!has_session)
		return;
	xprt->serve_callback = serve_callback;
	without_sleeping(rpcrdma_client_callback_enable, xprt->client, 1);
	REQUIRE(rpcrdma_client_callback_slots() != 0, "a session without callback slots");
}

void Mount::unmount()
{
	const OnSide side(client_side);
	u64 statistics[SHIM_MOUNTSTATS_FIELDS];
	constexpr u32 sends_column = 5;
	const auto awaits_answer = [this](const rdma_cm_id *id) {
		return id->mount == &network && id->is_patient &&
		       (id->stage == rdma_cm_id::routed || id->stage == rdma_cm_id::handshake);
	};

	while (cancel_one()) {
	}
	REQUIRE(wait_for(2 * second, [this] { return tasks.empty(); }),
		"a cancelled RPC does not end");

	const u64 sends = xprt->counters.sends;
	without_sleeping(rpcrdma_client_statistics, xprt->client, statistics);
	REQUIRE(statistics[sends_column] == sends, "mountstats is out of order");
	if (has_session)
		without_sleeping(rpcrdma_client_callback_disable, xprt->client, 1);
	xprt->serve_callback = nullptr;

	const Time start = now();
	xprt->put();
	REQUIRE(now() - start < 1 * second, "the transport holds up the unmount");
	// A request to a server that may be Ganesha stays until it is answered, and with it the
	// module.
	wait_for(120 * second, [&] { return std::ranges::none_of(world.ids, awaits_answer); });
	REQUIRE(wait_for(1 * second, [this] { return xprt->freed; }),
		"the transport outlives its mount");
}

Exchange &Mount::start_rpc(Shape shape)
{
	Exchange &exchange = pick_exchange(shape);
	rpc_task &task = keep<rpc_task>();

	exchange.to_drop = lossy && one_in(8);
	task.soft = soft;
	task.no_retransmit_timeout = task.movable = has_session;
	task.initial_timeout = timeout;
	tasks.push_back(&task);
	spawn("rpc", client_side, [this, &exchange, &task, shape] {
		Coder coder(exchange, shape != Shape::any);

		if (!exchange.reply.items.empty() && exchange.reply.items[0].length > 8 &&
		    one_in(30))
			coder.underestimate();

		if (has_session)
			coder.rpc.version = 4;
		else if (only_reads)
			coder.rpc = {coder.rpc.call_size, coder.rpc.reply_size, 100003, 3, 6};

		const Time start = now();
		const int status = task.call(*xprt, coder);
		longest_rpc = std::max(longest_rpc, now() - start);
		trace("%#x ends with %d", exchange.xid, status);
		// xprt_transmit() also gives the lock's holder the signal of a task ahead of it.
		REQUIRE(status == 0 || status == moved ||
				(status == signalled && world.keys_withdrawn) ||
				(status == -EIO && exchange.may_fail) ||
				(status == -ETIMEDOUT && soft && world.disturbed),
			"RPC %#x fails with %d", exchange.xid, status);
		exchange.ended = true;
		rpcs_ended++;
		world.rpcs_ended++;
		std::erase(tasks, &task);
	});
	return exchange;
}

void Mount::start_rpcs(u32 count, Shape shape)
{
	for (; count != 0; count--)
		start_rpc(shape);
}

// Now and then one is larger than the client allows.
void Mount::start_callback()
{
	svc_xprt *connection = newest_connection(network.port);

	if (!connection || !has_session)
		return;
	connection->references++;
	callbacks_running++;

	Exchange &exchange =
		new_callback(without_sleeping(rpcrdma_client_callback_payload, xprt->client));
	if (one_in(10)) {
		Message &message = one_in(2) ? exchange.call : exchange.reply;

		add_noise(message.bytes, std::min(4 * between(1, 300), page_size - message.size()));
		exchange.may_fail = true;
	}
	spawn("nfsd callback", server_side, [this, connection, &exchange] {
		call_back(*connection, exchange);
		connection->put();
		callbacks_running--;
	});
}

// rpc_ping()
int Mount::ping()
{
	const OnSide side(client_side);
	Coder coder(pick_exchange(Shape::small), true);
	rpc_task task;

	coder.rpc = {coder.rpc.call_size, coder.rpc.reply_size, 100003, 3, 6};
	task.soft = task.soft_connect = true;
	task.initial_timeout = timeout;
	return task.call(*xprt, coder);
}

bool Mount::cancel_one()
{
	TaskQueue live = tasks;

	std::erase_if(live, [](const rpc_task *task) { return task->final_status != 0; });
	if (live.empty())
		return false;
	world.disturbed = world.keys_withdrawn = true;
	live[below(live.size())]->signal();
	return true;
}

bool Mount::await_room(size_t depth, Time deadline)
{
	const u32 ended = rpcs_ended;
	const bool has_room = wait_until(world.disturbed ? deadline : now() + 200 * ms, [&] {
		return tasks.size() < depth || rpcs_ended != ended;
	});

	REQUIRE(has_room || world.disturbed, "no RPC ends for 200 ms, though nothing is wrong");
	return has_room;
}

void Mount::offer_load(u32 rpcs, Time deadline)
{
	for (const u32 depth = one_of({1, 2, 4, 8, 64}); rpcs != 0 && await_room(depth, deadline);
	     rpcs--) {
		if (one_in(4))
			sleep(skewed(1 * ms));
		start_rpc();
		if (rpcs_ended != 0 && one_in(6))
			start_callback();
	}
}

void Mount::finish_within(Time time, const char *what)
{
	REQUIRE(wait_for(time, [this] { return idle(); }), "%s: %zu RPCs and %u callbacks are left",
		what, tasks.size(), callbacks_running);
}

void Mount::warm_up()
{
	start_rpc(Shape::small);
	finish_within(200 * ms, "the first RPC takes too long");
}

} // namespace sim
