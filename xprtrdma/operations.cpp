// SPDX-License-Identifier: GPL-2.0-only
// sunrpc's operations on a transport, other than sending.
#include "transport.hpp"

using namespace rpcrdma;

namespace {

Result<rpc_xprt *> create(xprt_create *arguments)
{
	Owned<client::Transport> transport = TRY(make<client::Transport>());

	TRY(transport->open(arguments));
	return transport.leak()->xprt().raw();
}

} // namespace

int rpcrdma_client_create(xprt_create *arguments, rpc_xprt **xprt)
{
	return to_errno(create(arguments), *xprt);
}

// sunrpc runs this in a worker, so an unmount does not wait for it.
void rpcrdma_client_destroy(rpcrdma_client *client)
{
	client::Transport &transport = client::Transport::of(client);
	const RpcTransport xprt = transport.xprt();

	transport.close();
	unmake(&transport);
	xprt.free();
}

int rpcrdma_client_connect(rpcrdma_client *client, rpc_rqst *request, bool wants_reason)
{
	client::Transport &transport = client::Transport::of(client);
	client::Call &call = client::Call::of(RpcRequest(request));

	if (call.movable && transport.xprt().is_removed() && !transport.must_keep(call)) {
		call.request.set_movable(true);
		call.request.start_over();
		return 0;
	}
	return to_errno(transport.connect(call, wants_reason));
}

void rpcrdma_client_close(rpcrdma_client *client)
{
	client::Transport::of(client).disconnect();
	client::Transport::of(client).xprt().disconnect_done();
}

// call_connect_status() would move a task off a transport that the admin has removed, and then
// crash on the request that it has just released. So the task is not movable while it is ours, and
// a connect has it start over, where rpc_task_set_transport() moves it safely.
int rpcrdma_client_allocate(rpcrdma_client *client, rpc_rqst *request, const shim_rpc *needs)
{
	const Result<> allocated =
		client::Transport::of(client).calls().allocate(RpcRequest(request), *needs);

	if (allocated && needs->movable)
		RpcRequest(request).set_movable(false);
	return to_errno(allocated);
}

void rpcrdma_client_free_buffers(rpcrdma_client *client, rpc_rqst *request)
{
	client::Call &call = client::Call::of(RpcRequest(request));

	if (call.movable)
		call.request.set_movable(true);
	client::Transport::of(client).end_call(call);
}

void rpcrdma_client_timeout(rpcrdma_client *client)
{
	client::Transport::of(client).on_rpc_timeout();
}
