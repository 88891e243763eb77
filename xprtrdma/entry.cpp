// SPDX-License-Identifier: GPL-2.0-only
// The client's entry points from C.
#include "client.hpp"

using namespace rpcrdma;
using client::Client;

namespace {

Client &as_client(void *client)
{
	return *static_cast<Client *>(client);
}

} // namespace

void rpcrdma_device_added()
{
	client::Dialler::on_device_added();
}

int rpcrdma_client_create(void *arguments, rpc_xprt **xprt)
{
	const Result<rpc_xprt *> created = Client::create(arguments);

	*xprt = created.value_or(nullptr);
	return to_errno(created);
}

void rpcrdma_client_destroy(void *client)
{
	as_client(client).destroy();
}

int rpcrdma_client_connect(void *client, rpc_rqst *request, bool wants_reason)
{
	return to_errno(as_client(client).connect(RpcRequest(request), wants_reason));
}

void rpcrdma_client_close(void *client)
{
	as_client(client).close();
}

int rpcrdma_client_allocate(void *client, rpc_rqst *request, const shim_rpc *rpc)
{
	return to_errno(as_client(client).allocate(RpcRequest(request), *rpc));
}

int rpcrdma_client_prepare(rpc_rqst *request)
{
	return to_errno(client::Requester::prepare_reply(RpcRequest(request)));
}

void rpcrdma_client_release(void *client, rpc_rqst *request)
{
	as_client(client).release(RpcRequest(request));
}

int rpcrdma_client_send(void *client, rpc_rqst *request, bool callback_reply)
{
	return to_errno(as_client(client).send(request, callback_reply));
}

void rpcrdma_client_timeout(void *client)
{
	as_client(client).on_rpc_timeout();
}

void rpcrdma_client_statistics(void *client, u64 *fields)
{
	as_client(client).report({fields, SHIM_MOUNTSTATS_FIELDS});
}

void rpcrdma_client_callback_enable(void *client, u32 users)
{
	as_client(client).backchannel().enable(users);
}

void rpcrdma_client_callback_disable(void *client, u32 users)
{
	as_client(client).backchannel().disable(users);
}

void rpcrdma_client_callback_release(void *client, rpc_rqst *request)
{
	as_client(client).backchannel().release(request);
}

u32 rpcrdma_client_callback_payload(void *client)
{
	return as_client(client).backchannel().max_payload();
}

u32 rpcrdma_client_callback_slots()
{
	return client::Backchannel::credits;
}
