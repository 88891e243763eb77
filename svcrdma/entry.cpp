// SPDX-License-Identifier: GPL-2.0-only
// The server's entry points from C.
#include "backchannel.hpp"
#include "listener.hpp"

using namespace rpcrdma;
using namespace rpcrdma::server;

int rpcrdma_servers_init()
{
	return to_errno(PageBudget::create());
}

void rpcrdma_servers_exit()
{
	PageBudget::destroy();
}

int rpcrdma_listener_create(svc_serv *service, net *net, const shim_address *address,
			    svc_xprt **xprt)
{
	const Result<svc_xprt *> created = Listener::create(service, net, *address);

	*xprt = created.value_or(nullptr);
	return to_errno(created);
}

int rpcrdma_listener_event(void *listener, rdma_cm_id *id, const shim_cm_event *event)
{
	return to_errno(static_cast<Listener *>(listener)->on_cm_event(id, *event));
}

svc_xprt *rpcrdma_listener_accept(void *listener)
{
	return static_cast<Listener *>(listener)->hand_over();
}

void rpcrdma_listener_detach(void *listener)
{
	static_cast<Listener *>(listener)->detach();
}

void rpcrdma_listener_release(void *listener)
{
	static_cast<Listener *>(listener)->free();
}

u32 rpcrdma_server_receive(void *server, svc_rqst *thread)
{
	return static_cast<Server *>(server)->receive(SvcThread(thread));
}

void rpcrdma_server_payload(void *context, u32 offset, u32 length)
{
	if (context)
		static_cast<Request *>(context)->note_item({offset, length});
}

int rpcrdma_server_reply(void *server, void *context, const shim_xdr *reply, bool wrapped)
{
	if (!context)
		return int(Errno::not_connected);
	return to_errno(static_cast<Server *>(server)->reply(*static_cast<Request *>(context),
							     XdrBuffer(*reply), wrapped));
}

void rpcrdma_server_drop(void *server, void *context)
{
	static_cast<Server *>(server)->on_dropped(*static_cast<Request *>(context));
}

void rpcrdma_server_detach(void *server)
{
	static_cast<Server *>(server)->detach();
}

void rpcrdma_server_release(void *server)
{
	static_cast<Server *>(server)->put();
}

int rpcrdma_sender_create(void *server, void *arguments, rpc_xprt **xprt)
{
	const Result<rpc_xprt *> created =
		CallbackSender::create(*static_cast<Server *>(server), arguments);

	*xprt = created.value_or(nullptr);
	return to_errno(created);
}

void rpcrdma_sender_destroy(void *sender)
{
	static_cast<CallbackSender *>(sender)->destroy();
}

int rpcrdma_sender_allocate(rpc_rqst *request, size_t call_size, size_t reply_size)
{
	return to_errno(CallbackSender::allocate(RpcRequest(request), call_size, reply_size));
}

void rpcrdma_sender_release(rpc_rqst *request)
{
	CallbackSender::release(RpcRequest(request));
}

int rpcrdma_sender_send(void *sender, rpc_rqst *request)
{
	return to_errno(static_cast<CallbackSender *>(sender)->send(RpcRequest(request)));
}
