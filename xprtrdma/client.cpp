// SPDX-License-Identifier: GPL-2.0-only
#include "client.hpp"

#include <rpcrdma/kernel/report.hpp>

namespace rpcrdma::client {
namespace {

constexpr Duration idle_timeout = seconds(5 * 60);
// With Calls outstanding. The device then needs about 4 s to give up on a vanished server.
constexpr Duration probe_after = seconds(2);
constexpr u32 max_preallocated_slots = 128;
constexpr u32 fixed_receives = Backchannel::credits + ReceiveQueue::batch_size;

} // namespace

Result<rpc_xprt *> Client::create(void *arguments)
{
	Client *client = TRY(make<Client>());
	const Result<> initialised = client->init(arguments);

	if (initialised)
		return client->transport_.raw();
	client->free();
	return initialised.error();
}

Result<> Client::init(void *arguments)
{
	slots_ = current_value(rpcrdma_settings.client_slots);
	TRY(requester_.open(slots_));
	TRY(backchannel_.open());
	TRY(transport_.create(
		arguments,
		{slots_, min(slots_, max_preallocated_slots), max_payload, idle_timeout.ms}, this));
	connection_.record().open(transport_.network(), Side::client);
	connection_.record().aim(transport_.address(), {});
	return Done{};
}

void Client::free()
{
	connection_.record().close();
	requester_.close();
	backchannel_.close();
	unmake(this);
}

// sunrpc runs this in a worker, so an unmount does not wait for it.
void Client::destroy()
{
	const RpcTransport transport = transport_;

	dialler_.stop();
	connection_.close_for_good();
	free();
	transport.free();
}

Result<> Client::connect(RpcRequest request, bool wants_reason)
{
	Call &call = Call::of(request);

	if (call.movable && transport_.is_removed()) {
		request.set_movable(true);
		request.start_over();
		return Done{};
	}

	const Connection::Terms terms = {
		.offer = {current_value(rpcrdma_settings.client_send_size),
			  current_value(rpcrdma_settings.client_receive_size)},
		.queues = {.wanted_receives = slots_ + fixed_receives,
			   .min_receives = 1 + fixed_receives},
		.receive_kind = Receive::Kind::of<Receive>(),
		.receive_overdraft = 0,
	};

	return dialler_.ask(terms, wants_reason ? &call.inquirer : nullptr);
}

Role::Usage Client::usage()
{
	Usage usage = requester_.usage();

	usage.transport_id = transport_.id();
	usage.memory += sizeof(*this) + backchannel_.memory();
	return usage;
}

Attempt<> Client::prepare()
{
	backchannel_.prepare();
	return requester_.prepare(Backchannel::credits);
}

void Client::on_established()
{
	backchannel_.on_established();
	dialler_.on_established();
}

// sunrpc answers with close(), which waits for the teardown. So this cannot hit a later connection.
void Client::on_closing(bool was_established)
{
	if (was_established)
		transport_.force_disconnect();
}

void Client::release_resources()
{
	requester_.release_resources();
	backchannel_.release_resources();
}

// An attempt to connect ends in its own time, which on iWARP is TCP's.
void Client::close()
{
	if (dialler_.stop())
		connection_.fail_and_wait({Cause::closed_locally});
	else
		connection_.fail({Cause::closed_locally});
	transport_.disconnect_done();
}

// The task is about to encode its Call again, into memory that the server may still reach.
void Client::on_rpc_timeout()
{
	connection_.fail_and_wait({Cause::reply_timeout});
}

// call_connect_status() would move a task off a transport that the admin has removed, and then
// crash on the request that it has just released. So the task is not movable while it is ours, and
// connect() has it start over, where rpc_task_set_transport() moves it safely.
Result<> Client::allocate(RpcRequest request, const RpcNeeds &needs)
{
	TRY(requester_.allocate(request, needs));
	if (needs.movable)
		request.set_movable(false);
	return Done{};
}

void Client::release(RpcRequest request)
{
	if (Call::of(request).movable)
		request.set_movable(true);
	requester_.release(request);
}

Result<> Client::send(rpc_rqst *request, bool callback_reply)
{
	Result<> sent = Errno::not_connected;

	if (const Gate::Pass pass = connection_.use())
		sent = try_to_send(request, callback_reply);
	// Otherwise sunrpc would come straight back, until the teardown gets to tell it.
	if (!sent && sent.error() == Errno::not_connected)
		transport_.force_disconnect();
	return sent;
}

Result<> Client::try_to_send(rpc_rqst *raw, bool callback_reply)
{
	const RpcRequest request(raw);
	const u32 progress = progress_.read();
	const Result<> sent =
		callback_reply ? backchannel_.send_reply(raw) : requester_.send(request);

	if (sent)
		return sent;
	switch (sent.error()) {
	case Errno::no_slot:
	case Errno::no_memory:
		// Credits or a pool have run out. What came back since we looked woke nobody.
		statistics_.stalls++;
		transport_.stall(callback_reply);
		if (progress_.read() != progress)
			transport_.resume();
		return Errno::no_slot;
	case Errno::too_large:
		// An error from here would hit the holder of the send lock, whoever that is.
		connection_.record().on_rpc_failed(Cause::call_too_large,
						   Xid(request.describe().xid));
		request.fail(Errno::io);
		return Done{};
	default:
		return sent;
	}
}

void Client::on_receive(Receive &receive)
{
	const Result<Header, Rejection> header = decode_header(receive.message());

	if (header && !Backchannel::is_callback(*header))
		return requester_.on_reply(receive, *header);
	if (header)
		return backchannel_.on_call(receive);
	requester_.on_malformed(header.error().xid);
	connection_.receives().recycle(receive);
}

void Client::on_batch_end()
{
	backchannel_.admit_waiting();
	progress_.add(1);
	transport_.resume();
}

void Client::on_tick(Duration quiet)
{
	if (requester_.check_deadlines() && quiet >= probe_after)
		connection_.probe();
	connection_.poll_soon(); // an allocation that failed may succeed by now
}

void Client::trim_pools()
{
	requester_.trim_pools();
	backchannel_.trim_pools();
}

} // namespace rpcrdma::client
