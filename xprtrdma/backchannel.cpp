// SPDX-License-Identifier: GPL-2.0-only
#include "transport.hpp"

namespace rpcrdma::client {

// sunrpc lets the callback service fill a whole page.
Result<> Callback::init(const Config &, shim_effort effort)
{
	anchor.callback = this;
	TRY(call.allocate(page_size, effort));
	return reply.allocate(page_size, effort);
}

Callback &Callback::of(rpc_rqst *request)
{
	return *reinterpret_cast<Anchor *>(request)->callback;
}

// The server may reuse a credit before sunrpc has freed the callback that had it.
Result<> Backchannel::open()
{
	return callbacks_.open({}, 1, 2 * credits);
}

void Backchannel::enable(u32 users)
{
	service_.with([&](Service &service) { service.users += users; });
}

void Backchannel::disable(u32 users)
{
	service_.with([&](Service &service) { service.users -= min(users, service.users); });
}

bool Backchannel::is_enabled() const
{
	return service_.with([](const Service &service) { return service.users != 0; });
}

void Backchannel::on_established(const Agreement &agreement)
{
	const u32 threshold = min(agreement.send_threshold, agreement.receive_threshold);

	max_payload_.exchange(min(threshold, page_size) - short_header_size);
}

// A Reply never has a Read list.
bool Backchannel::is_callback(const Header &header)
{
	return header.carries(Direction::call) ||
	       (header.procedure == Procedure::no_message && !header.reads.empty());
}

void Backchannel::on_call(Channel &channel, Receive &receive)
{
	connection_.note_callback();
	waiting_.push_back(receive);
	waiting_count_++;
	admit_waiting(channel);
	if (waiting_count_ > credits)
		connection_.fail({Cause::too_many_callbacks});
}

void Backchannel::admit_waiting(Channel &channel)
{
	while (!waiting_.empty() && admit(channel, *decode_header(waiting_.front()->message())))
		recycle_oldest();
}

void Backchannel::on_drained()
{
	while (!waiting_.empty())
		recycle_oldest();
}

void Backchannel::recycle_oldest()
{
	waiting_count_--;
	waiting_.pop_front()->recycle();
}

Result<> Backchannel::admit(Channel &channel, const Header &header)
{
	connection_.trace(shim_trace_xprtrdma_cb_call, header.xid, header.payload.size());
	if (!is_enabled())
		return Done{};
	if (header.has_chunks() || header.payload.size() > page_size)
		return refuse(channel, header.xid);

	Pooled<Callback> callback = TRY(callbacks_.take());
	const Bytes call = callback->call.span().first(copy(callback->call.span(), header.payload));

	callback->generation = generation_;
	service_.with([&](Service &service) {
		if (service.users != 0 &&
		    xprt_.dispatch_callback(callback->anchor.request, header.xid, call,
					    callback->reply.span()))
			callback.leak();
	});
	return Done{};
}

// RFC 8167 section 5.3.
Result<> Backchannel::refuse(Channel &channel, Xid xid)
{
	Pooled<SendBuffer> buffer = TRY(channel.take_send_buffer());

	buffer->compose_error(Rejection::bad_chunk(xid), Credits(credits));
	channel.sends().submit(std::move(buffer));
	return Done{};
}

// It takes no credit of the forward direction. A Reply that has outlived its connection is
// dropped: nothing on the new one waits for it.
Result<> Backchannel::send_reply(Channel &channel, rpc_rqst *request)
{
	if (Callback::of(request).generation != generation_)
		return Done{};

	Pooled<SendBuffer> buffer = TRY(channel.take_send_buffer());
	const RequestDescription reply = RpcRequest(request).describe();
	if (!buffer->compose_short(Xid(reply.xid), Credits(credits), XdrBuffer(reply.send)))
		buffer->compose_error(Rejection::bad_chunk(Xid(reply.xid)), Credits(credits));
	connection_.trace(shim_trace_xprtrdma_cb_reply, Xid(reply.xid), buffer->length());
	channel.sends().submit(std::move(buffer));
	return Done{};
}

void Backchannel::free_callback(rpc_rqst *request)
{
	Callback::of(request).recycle();
	connection_.poll_soon(); // for a callback that waits
}

} // namespace rpcrdma::client

using rpcrdma::client::Transport;

void rpcrdma_client_callback_enable(rpcrdma_client *client, u32 users)
{
	Transport::of(client).backchannel().enable(users);
}

void rpcrdma_client_callback_disable(rpcrdma_client *client, u32 users)
{
	Transport::of(client).backchannel().disable(users);
}

void rpcrdma_client_callback_free(rpcrdma_client *client, rpc_rqst *request)
{
	Transport::of(client).backchannel().free_callback(request);
}

u32 rpcrdma_client_callback_payload(rpcrdma_client *client)
{
	return Transport::of(client).backchannel().max_payload();
}

u32 rpcrdma_client_callback_slots()
{
	return rpcrdma::client::Backchannel::credits;
}
