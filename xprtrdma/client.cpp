// SPDX-License-Identifier: GPL-2.0-only
#include "client.hpp"

#include <rpcrdma/kernel/report.hpp>

namespace rpcrdma::client {
namespace {

constexpr Duration idle_timeout = seconds(5 * 60);
// With Calls outstanding. The device then needs about 4 s to give up on a vanished server.
constexpr Duration probe_after = seconds(2);
// A request to a server that has no device yet is lost in silence, and a new one beats the resend.
// Any less would keep a server that many clients storm from finishing with any of them.
constexpr Duration hurried_handshake_timeout = milliseconds(1500);
constexpr u32 max_preallocated_slots = 128;
constexpr u32 fixed_receives = Backchannel::credits + ReceiveQueue::batch_size;

constinit Atomic devices_added;

// Each of these fails a soft connect, such as the first contact of a mount. None fails a hard
// one, as -ENOMEM or -ENODEV would.
Errno connect_error(Failure failure)
{
	switch (failure.cause) {
	case Cause::address_unresolved:
	case Cause::unsuitable_device:
		return Errno::protocol;
	case Cause::route_unresolved:
	case Cause::unreachable:
	case Cause::handshake_timeout:
		return Errno::unreachable;
	case Cause::rejected:
		return failure.code == SHIM_REJECT_STALE ? Errno::not_connected : Errno::refused;
	default:
		return Errno::not_connected;
	}
}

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
	dial_.bind<&Client::dial>(*this, SHIM_WQ_CONTROL, "rpcrdma_dial");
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

void Client::destroy()
{
	const RpcTransport transport = transport_;

	connection_.fail_and_wait({Cause::closed_locally});
	connection_.flush();
	dial_.flush();
	free();
	transport.free();
}

void Client::on_device_added()
{
	devices_added.add(1);
}

void Client::connect(rpc_task *task, bool wants_reason)
{
	transport_.begin_connect(task);
	report_reason_ = wants_reason;
	dial_.queue();
}

// Waits in short steps, since a new device or the end of the last task changes matters. The
// address is read afresh: rpcbind or the admin may have changed it.
void Client::dial()
{
	if (const u32 added = devices_added.read(); std::exchange(devices_seen_, added) != added)
		pacing_.end_outage();
	if (!requester_.has_users())
		return transport_.end_connect(Errno::not_connected);
	const Duration wait = pacing_.wait(now());
	connection_.record().aim(transport_.address(), wait);
	if (wait != Duration{})
		return dial_.queue(min(wait, ConnectPacing::eager_interval));

	pacing_.attempt(now());
	const bool hurried = pacing_.eager() && !report_reason_;
	const Connection::Terms terms = {
		.offer = {current_value(rpcrdma_settings.client_send_size),
			  current_value(rpcrdma_settings.client_receive_size)},
		.queues = {.wanted_receives = slots_ + fixed_receives,
			   .min_receives = 1 + fixed_receives},
		.receive_kind = Receive::Kind::of<Receive>(),
		.receive_overdraft = 0,
		.handshake_timeout =
			hurried ? hurried_handshake_timeout : Connection::full_handshake_timeout,
	};

	connection_.connect(transport_.network(), transport_.address(), terms,
			    transport_.carries_swap());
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
	return requester_.prepare(Backchannel::credits);
}

void Client::on_established()
{
	pacing_.end_outage();
	backchannel_.on_established();
	transport_.set_connected();
	transport_.end_connect(Errno::again);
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

// Told the reason, sunrpc would wait 3 s. Told -ENOTCONN it asks again at once, and we set the
// pace.
void Client::on_closed(bool was_established, Failure failure)
{
	if (!was_established)
		transport_.end_connect(report_reason_ ? connect_error(failure)
						      : Errno::not_connected);
}

void Client::close()
{
	connection_.fail_and_wait({Cause::closed_locally});
	transport_.disconnect_done();
}

// The task is about to encode its Call again, into memory that the server may still reach.
void Client::on_rpc_timeout()
{
	connection_.fail_and_wait({Cause::reply_timeout});
}

Result<> Client::allocate(RpcRequest request, const RpcNeeds &needs)
{
	return requester_.allocate(request, needs);
}

// An attempt to connect that nobody waits for would only hold up an unmount.
void Client::release(RpcRequest request)
{
	requester_.release(request);
	if (!connection_.usable() && !requester_.has_users())
		connection_.fail({Cause::closed_locally});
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
