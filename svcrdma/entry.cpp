// SPDX-License-Identifier: GPL-2.0-only
// The server's entry points from C.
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

int rpcrdma_listener_event(rpcrdma_listener *listener, rdma_cm_id *id, const shim_cm_event *event)
{
	return to_errno(static_cast<Listener *>(listener)->on_cm_event(id, *event));
}

svc_xprt *rpcrdma_listener_accept(rpcrdma_listener *listener)
{
	return static_cast<Listener *>(listener)->accept();
}

void rpcrdma_listener_detach(rpcrdma_listener *listener)
{
	static_cast<Listener *>(listener)->detach();
}

void rpcrdma_listener_free(rpcrdma_listener *listener)
{
	static_cast<Listener *>(listener)->free();
}

u32 rpcrdma_server_receive(rpcrdma_server *server, svc_rqst *thread)
{
	return static_cast<Transport *>(server)->dispatcher().receive(SvcThread(thread));
}

void rpcrdma_server_payload(rpcrdma_request *context, u32 offset, u32 length)
{
	if (context)
		static_cast<Request *>(context)->note_item({offset, length});
}

int rpcrdma_server_reply(rpcrdma_server *server, rpcrdma_request *context, const shim_xdr *reply,
			 bool wrapped)
{
	if (!context)
		return int(Errno::not_connected);
	return to_errno(static_cast<Transport *>(server)->reply(*static_cast<Request *>(context),
								XdrBuffer(*reply), wrapped));
}

void rpcrdma_server_drop(rpcrdma_server *server, rpcrdma_request *context)
{
	static_cast<Transport *>(server)->dispatcher().on_dropped(*static_cast<Request *>(context));
}

void rpcrdma_server_detach(rpcrdma_server *server)
{
	static_cast<Transport *>(server)->detach();
}

void rpcrdma_server_free(rpcrdma_server *server)
{
	static_cast<Transport *>(server)->put();
}

int rpcrdma_sender_create(rpcrdma_server *server, xprt_create *arguments, rpc_xprt **xprt)
{
	const Result<rpc_xprt *> created =
		CallbackSender::create(*static_cast<Transport *>(server), arguments);

	*xprt = created.value_or(nullptr);
	return to_errno(created);
}

void rpcrdma_sender_destroy(rpcrdma_sender *sender)
{
	static_cast<CallbackSender *>(sender)->destroy();
}

int rpcrdma_sender_allocate(rpc_rqst *request, size_t call_size, size_t reply_size)
{
	return to_errno(
		CallbackSender::allocate_buffers(RpcRequest(request), call_size, reply_size));
}

void rpcrdma_sender_free_buffers(rpc_rqst *request)
{
	CallbackSender::free_buffers(RpcRequest(request));
}

int rpcrdma_sender_send(rpcrdma_sender *sender, rpc_rqst *request)
{
	return to_errno(static_cast<CallbackSender *>(sender)->send(RpcRequest(request)));
}
