// SPDX-License-Identifier: GPL-2.0-only
#include "backchannel.hpp"

namespace rpcrdma::server {

Result<rpc_xprt *> CallbackSender::create(Server &server, void *arguments)
{
	CallbackSender *sender = TRY(make<CallbackSender>(server));
	const RpcTransport::Settings settings = {
		.slots = Server::callback_slots,
		.preallocated_slots = Server::callback_slots,
		.max_payload = page_size,
		.idle_timeout_ms = 0, // never
	};

	if (const Result<> created = sender->transport_.create_sender(arguments, settings, sender);
	    !created) {
		unmake(sender);
		return created.error();
	}
	server.get();
	server.set_callback_sender(sender->transport_);
	return sender->transport_.raw();
}

void CallbackSender::destroy()
{
	const RpcTransport transport = transport_;

	server_.put();
	unmake(this);
	transport.free();
}

Result<> CallbackSender::allocate(RpcRequest request, size_t call_size, size_t reply_size)
{
	Array<u8> buffer;

	TRY(buffer.allocate_contiguous(u32(call_size + reply_size), SHIM_PATIENT));
	u8 *memory = buffer.leak();
	request.set_buffers(memory, memory + call_size);
	return Done{};
}

void CallbackSender::release(RpcRequest request)
{
	Array<u8>::free_leaked(request.buffer());
}

Result<> CallbackSender::send(RpcRequest request)
{
	Connection &connection = server_.connection();
	const Gate::Pass pass = connection.use();

	if (!pass) {
		transport_.force_disconnect();
		return Errno::not_connected;
	}

	const Result<Message *> message = connection.messages().take();
	if (!message)
		return Errno::no_buffers;

	const RequestDescription call = request.describe();
	if (!(*message)->compose_short(Xid(call.xid), Credits(Server::callback_slots),
				       XdrBuffer(call.send))) {
		connection.messages().put(**message);
		request.fail(Errno::too_large);
		return Done{};
	}
	request.mark_sent();
	connection.trace(shim_trace_svcrdma_cb_call, Xid(call.xid), (*message)->length());
	connection.sends().submit(**message);
	return Done{};
}

// No chunk was offered, so a Reply that has one is dropped like any other bad Reply.
void deliver_callback_reply(RpcTransport sender, const Header &header)
{
	const RpcRequest waiter = header.has_chunks() ? RpcRequest() : sender.pin(header.xid);

	if (!waiter)
		return;
	if (header.procedure == Procedure::error)
		waiter.finish(Errno::io);
	else
		waiter.finish(XdrBuffer(waiter.describe().receive).write(0, header.payload));
}

} // namespace rpcrdma::server
