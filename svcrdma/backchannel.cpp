// SPDX-License-Identifier: GPL-2.0-only
#include "transport.hpp"

namespace rpcrdma::server {
namespace {

// The rpc_xprt through which nfsd reaches a backchannel.
struct CallbackSender : rpcrdma_sender {
	explicit CallbackSender(Transport &owner) : transport(share(owner)) {}

	Ref<Transport> transport;
	RpcTransport xprt;
};

Result<rpc_xprt *> create_sender(Transport &transport, xprt_create *arguments)
{
	Owned<CallbackSender> sender = TRY(make<CallbackSender>(transport));
	const RpcTransport::Settings settings = {
		.slots = Backchannel::slots,
		.preallocated_slots = Backchannel::slots,
		.max_payload = page_size,
		.idle_timeout_ms = 0, // never
	};

	TRY(sender->xprt.create_sender(arguments, settings, &*sender));
	transport.backchannel().set_sender(sender->xprt);
	return sender.leak()->xprt.raw();
}

} // namespace

// Without a reserve, opening cannot fail.
void Backchannel::on_established(Channel &channel)
{
	check(bool(last_resort_.open(channel.send_buffer_config(), 0, slots)));
}

void Backchannel::set_sender(RpcTransport xprt)
{
	sender_.with([&](Sender &sender) {
		if (!sender.detached)
			sender.xprt = xprt;
	});
}

void Backchannel::detach()
{
	sender_.with([](Sender &sender) { sender = {.detached = true}; });
}

bool Backchannel::has_sender() const
{
	return sender_.with([](const Sender &sender) { return bool(sender.xprt); });
}

// The Reply to one callback can overtake the completion that frees its buffer for the next. sunrpc
// would try again only after 250 ms.
Result<> Backchannel::send(RpcRequest request)
{
	constexpr Duration completion_lag = milliseconds(20);

	for (const Instant start = now();; shim_sleep_ms(1)) {
		const Result<> sent = try_to_send(request);

		if (sent || sent.error() != Errno::no_buffers ||
		    now().since(start) >= completion_lag)
			return sent;
	}
}

Result<> Backchannel::try_to_send(RpcRequest request)
{
	const Connection::Pass channel = connection_.use();

	if (!channel)
		return Errno::not_connected;

	Result<Pooled<SendBuffer>> taken = channel->take_send_buffer();
	if (!taken)
		taken = last_resort_.take();
	if (!taken)
		return Errno::no_buffers;

	Pooled<SendBuffer> &buffer = *taken;
	const RequestDescription call = request.describe();
	if (!buffer->compose_short(Xid(call.xid), Credits(slots), XdrBuffer(call.send))) {
		request.fail(Errno::too_large);
		return Done{};
	}
	request.mark_sent();
	connection_.trace(shim_trace_svcrdma_cb_call, Xid(call.xid), buffer->length());
	buffer->ask_for_completion(); // no Reply need follow
	channel->sends().submit(std::move(buffer));
	connection_.note_callback();
	connection_.wake();
	return Done{};
}

// No chunk was offered, so a Reply that has one is dropped like any other bad Reply.
void Backchannel::on_reply(Receive &receive, const Header &header)
{
	const RpcTransport xprt = sender_.with([](Sender &sender) {
		if (sender.xprt)
			sender.xprt.get();
		return sender.xprt;
	});

	if (!xprt)
		return receive.repost();
	connection_.trace(shim_trace_svcrdma_cb_reply, header.xid, header.payload.size());

	const RpcRequest waiter = header.has_chunks() ? RpcRequest() : xprt.pin(header.xid);
	Result<u32> length = Errno::io;
	if (waiter && header.procedure != Procedure::error)
		length = XdrBuffer(waiter.describe().receive).write(0, header.payload);
	// First, since the Reply to the next callback needs this Receive.
	receive.repost();
	if (waiter)
		waiter.finish(length);
	xprt.put();
}

} // namespace rpcrdma::server

using namespace rpcrdma;

int rpcrdma_sender_create(rpcrdma_server *server, xprt_create *arguments, rpc_xprt **xprt)
{
	return to_errno(server::create_sender(server::Transport::of(server), arguments), *xprt);
}

void rpcrdma_sender_destroy(rpcrdma_sender *sender)
{
	const RpcTransport xprt = static_cast<server::CallbackSender *>(sender)->xprt;

	unmake(static_cast<server::CallbackSender *>(sender));
	xprt.free();
}

int rpcrdma_sender_allocate(rpc_rqst *request, size_t call_size, size_t reply_size)
{
	Array<u8> buffer;
	const Result<> allocated =
		buffer.allocate_contiguous(u32(call_size + reply_size), SHIM_PATIENT);

	if (u8 *memory = buffer.leak())
		RpcRequest(request).set_buffers(memory, memory + call_size);
	return to_errno(allocated);
}

void rpcrdma_sender_free_buffers(rpc_rqst *request)
{
	Array<u8>::free_leaked(RpcRequest(request).buffer());
}

int rpcrdma_sender_send(rpcrdma_sender *sender, rpc_rqst *request)
{
	const server::CallbackSender &ours = *static_cast<server::CallbackSender *>(sender);
	const Result<> sent = ours.transport->backchannel().send(RpcRequest(request));

	if (!sent && sent.error() == Errno::not_connected)
		ours.xprt.force_disconnect();
	return to_errno(sent);
}
