// SPDX-License-Identifier: GPL-2.0-only
#include "transport.hpp"

#include <rpcrdma/kernel/settings.hpp>

namespace rpcrdma::client {
namespace {

constexpr Duration idle_timeout = seconds(5 * 60);
constexpr u32 max_preallocated_slots = 128;

} // namespace

Result<rpc_xprt *> Transport::create(xprt_create *arguments)
{
	const u32 slots = current_value(rpcrdma_settings.client_slots);
	Owned<Transport> transport = TRY(make<Transport>());

	TRY(transport->calls_.open(slots));
	TRY(transport->path_.backchannel().open());
	TRY(transport->xprt_.create(
		arguments,
		{slots, min(slots, max_preallocated_slots), max_payload, idle_timeout.ms},
		&*transport));
	transport->path_.open(slots);
	return transport.leak()->xprt_.raw();
}

// sunrpc runs this in a worker, so an unmount does not wait for it.
void Transport::destroy()
{
	const RpcTransport xprt = xprt_;

	path_.close();
	unmake(this);
	xprt.free();
}

Result<> Transport::connect(RpcRequest request, bool wants_reason)
{
	Call &call = Call::of(request);

	if (call.movable && xprt_.is_removed()) {
		request.set_movable(true);
		request.start_over();
		return Done{};
	}
	return path_.connect(wants_reason ? &call.soft_connect : nullptr);
}

void Transport::close()
{
	path_.disconnect();
	xprt_.disconnect_done();
}

// call_connect_status() would move a task off a transport that the admin has removed, and then
// crash on the request that it has just released. So the task is not movable while it is ours, and
// connect() has it start over, where rpc_task_set_transport() moves it safely.
Result<> Transport::allocate_buffers(RpcRequest request, const RpcNeeds &needs)
{
	TRY(calls_.allocate(request, needs)).leak();
	if (needs.movable)
		request.set_movable(false);
	return Done{};
}

void Transport::free_buffers(RpcRequest request)
{
	Call &call = Call::of(request);

	if (call.movable)
		request.set_movable(true);
	path_.end_call(call);
}

} // namespace rpcrdma::client
