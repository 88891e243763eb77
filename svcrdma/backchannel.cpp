// SPDX-License-Identifier: GPL-2.0-only
#include "backchannel.hpp"

#include "transport.hpp"

namespace rpcrdma::server {

CallbackSender::CallbackSender(Transport &transport) : transport_(share(transport))
{
}

Result<rpc_xprt *> CallbackSender::create(Transport &transport, xprt_create *arguments)
{
	Owned<CallbackSender> sender = TRY(make<CallbackSender>(transport));
	const RpcTransport::Settings settings = {
		.slots = Backchannel::slots,
		.preallocated_slots = Backchannel::slots,
		.max_payload = page_size,
		.idle_timeout_ms = 0, // never
	};

	TRY(sender->xprt_.create_sender(arguments, settings, &*sender));
	transport.backchannel().set_sender(sender->xprt_);
	return sender.leak()->xprt_.raw();
}

void CallbackSender::destroy()
{
	const RpcTransport xprt = xprt_;

	unmake(this);
	xprt.free();
}

Result<> CallbackSender::allocate_buffers(RpcRequest request, size_t call_size, size_t reply_size)
{
	Array<u8> buffer;

	TRY(buffer.allocate_contiguous(u32(call_size + reply_size), SHIM_PATIENT));
	u8 *memory = buffer.leak();
	request.set_buffers(memory, memory + call_size);
	return Done{};
}

void CallbackSender::free_buffers(RpcRequest request)
{
	Array<u8>::free_leaked(request.buffer());
}

Result<> CallbackSender::send(RpcRequest request)
{
	const Result<> sent = transport_->backchannel().send(request);

	if (!sent && sent.error() == Errno::not_connected)
		xprt_.force_disconnect();
	return sent;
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

Result<> Backchannel::send(RpcRequest request)
{
	const Connection::Pass channel = connection_.use();

	if (!channel)
		return Errno::not_connected;

	Result<Pooled<SendBuffer>> taken = channel->send_buffers().take();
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
	channel->sends().submit(std::move(buffer));
	return Done{};
}

// No chunk was offered, so a Reply that has one is dropped like any other bad Reply.
void Backchannel::on_reply(const Header &header)
{
	const RpcTransport xprt = sender_.with([](Sender &sender) {
		if (sender.xprt)
			sender.xprt.get();
		return sender.xprt;
	});

	if (!xprt)
		return;
	connection_.trace(shim_trace_svcrdma_cb_reply, header.xid, header.payload.size());
	if (const RpcRequest waiter = header.has_chunks() ? RpcRequest() : xprt.pin(header.xid)) {
		if (header.procedure == Procedure::error)
			waiter.finish(Errno::io);
		else
			waiter.finish(
				XdrBuffer(waiter.describe().receive).write(0, header.payload));
	}
	xprt.put();
}

} // namespace rpcrdma::server
