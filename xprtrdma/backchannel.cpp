// SPDX-License-Identifier: GPL-2.0-only
#include "backchannel.hpp"

namespace rpcrdma::client {

// sunrpc lets the callback service fill a whole page.
Result<> Callback::init(const Recipe &)
{
	anchor.callback = this;
	TRY(call.allocate(page_size));
	return reply.allocate(page_size);
}

Callback &Callback::of(rpc_rqst *request)
{
	return *reinterpret_cast<Anchor *>(request)->callback;
}

// The server may reuse a credit before sunrpc has released the callback that had it.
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

void Backchannel::on_established()
{
	const Agreement &agreement = connection_.agreement();
	const u32 threshold = min(agreement.send_threshold, agreement.receive_threshold);

	max_payload_.exchange(min(threshold, page_size) - short_header_size);
}

// A Reply never has a Read list.
bool Backchannel::is_callback(const Header &header)
{
	return header.carries(Direction::call) ||
	       (header.procedure == Procedure::no_message && !header.reads.empty());
}

void Backchannel::on_call(Receive &receive)
{
	waiting_.push_back(receive);
	waiting_count_++;
	admit_waiting();
	if (waiting_count_ > credits)
		connection_.fail({Cause::too_many_callbacks});
}

void Backchannel::admit_waiting()
{
	while (!waiting_.empty() && admit(*decode_header(waiting_.front()->message())))
		recycle_oldest();
}

void Backchannel::release_resources()
{
	while (!waiting_.empty())
		recycle_oldest();
}

void Backchannel::recycle_oldest()
{
	waiting_count_--;
	connection_.receives().recycle(*waiting_.pop_front());
}

Result<> Backchannel::admit(const Header &header)
{
	connection_.trace(shim_trace_xprtrdma_cb_call, header.xid, header.payload.size());
	if (service_.with([](Service &service) { return service.users == 0; }))
		return Done{};
	if (header.has_chunks() || header.payload.size() > page_size)
		return refuse(header.xid);

	Callback &callback = *TRY(callbacks_.take());
	const Bytes call = callback.call.span().first(copy(callback.call.span(), header.payload));

	callback.generation = generation_;
	if (!service_.with([&](Service &service) {
		    return service.users != 0 &&
			   transport_.dispatch_callback(callback.anchor.request, header.xid, call,
							callback.reply.span());
	    }))
		callbacks_.put(callback);
	return Done{};
}

// RFC 8167 section 5.3.
Result<> Backchannel::refuse(Xid xid)
{
	Message &message = *TRY(connection_.messages().take());

	message.compose_error(Rejection::bad_chunk(xid), Credits(credits));
	connection_.sends().submit(message);
	return Done{};
}

// It takes no credit of the forward direction. A Reply that has outlived its connection is
// dropped: nothing on the new one waits for it.
Result<> Backchannel::send_reply(rpc_rqst *request)
{
	if (Callback::of(request).generation != generation_)
		return Done{};

	Message &message = *TRY(connection_.messages().take());
	const RequestDescription reply = RpcRequest(request).describe();
	if (!message.compose_short(Xid(reply.xid), Credits(credits), XdrBuffer(reply.send)))
		message.compose_error(Rejection::bad_chunk(Xid(reply.xid)), Credits(credits));
	connection_.trace(shim_trace_xprtrdma_cb_reply, Xid(reply.xid), message.length());
	connection_.sends().submit(message);
	return Done{};
}

void Backchannel::release(rpc_rqst *request)
{
	callbacks_.put(Callback::of(request));
	if (const Gate::Pass pass = connection_.use())
		connection_.poll_soon(); // for a callback that waits
}

} // namespace rpcrdma::client
