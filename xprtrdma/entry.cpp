// SPDX-License-Identifier: GPL-2.0-only
// The client's entry points from C.
#include "transport.hpp"

using namespace rpcrdma;
using client::Transport;

namespace {

Transport &transport_of(rpcrdma_client *client)
{
	return *static_cast<Transport *>(client);
}

} // namespace

void rpcrdma_device_added()
{
	client::Connector::on_device_added();
}

int rpcrdma_client_create(xprt_create *arguments, rpc_xprt **xprt)
{
	const Result<rpc_xprt *> created = Transport::create(arguments);

	*xprt = created.value_or(nullptr);
	return to_errno(created);
}

void rpcrdma_client_destroy(rpcrdma_client *client)
{
	transport_of(client).destroy();
}

int rpcrdma_client_connect(rpcrdma_client *client, rpc_rqst *request, bool wants_reason)
{
	return to_errno(transport_of(client).connect(RpcRequest(request), wants_reason));
}

void rpcrdma_client_close(rpcrdma_client *client)
{
	transport_of(client).close();
}

int rpcrdma_client_allocate(rpcrdma_client *client, rpc_rqst *request, const shim_rpc *rpc)
{
	return to_errno(transport_of(client).allocate_buffers(RpcRequest(request), *rpc));
}

int rpcrdma_client_prepare(rpc_rqst *request)
{
	return to_errno(client::Requester::allocate_reply_pages(RpcRequest(request)));
}

void rpcrdma_client_free_buffers(rpcrdma_client *client, rpc_rqst *request)
{
	transport_of(client).free_buffers(RpcRequest(request));
}

int rpcrdma_client_send(rpcrdma_client *client, rpc_rqst *request, bool callback_reply)
{
	return to_errno(transport_of(client).path().send(request, callback_reply));
}

void rpcrdma_client_timeout(rpcrdma_client *client)
{
	transport_of(client).path().on_rpc_timeout();
}

void rpcrdma_client_statistics(rpcrdma_client *client, u64 *fields)
{
	transport_of(client).fill_mountstats({fields, SHIM_MOUNTSTATS_FIELDS});
}

void rpcrdma_client_callback_enable(rpcrdma_client *client, u32 users)
{
	transport_of(client).path().backchannel().enable(users);
}

void rpcrdma_client_callback_disable(rpcrdma_client *client, u32 users)
{
	transport_of(client).path().backchannel().disable(users);
}

void rpcrdma_client_callback_free(rpcrdma_client *client, rpc_rqst *request)
{
	transport_of(client).path().backchannel().free_callback(request);
}

u32 rpcrdma_client_callback_payload(rpcrdma_client *client)
{
	return transport_of(client).path().backchannel().max_payload();
}

u32 rpcrdma_client_callback_slots()
{
	return client::Backchannel::credits;
}
