// SPDX-License-Identifier: GPL-2.0-only
#include "loopback.hpp"
#include "background.hpp"

namespace rpcrdma::test {
namespace {

constexpr u32 queue_depth = 4;

} // namespace

u32 Endpoint::run(SendRequest request)
{
	request.flags |= SHIM_SEND_SIGNALLED;
	return pair_.post(request) ? complete() : not_completed;
}

u32 Endpoint::send(Span<Sge> sges)
{
	SendRequest request{};

	request.opcode = SHIM_OP_SEND;
	request.sges = sges.data();
	request.sge_count = sges.size();
	return run(request);
}

bool Endpoint::post_receive(Sge sge)
{
	return bool(pair_.post(ReceiveRequest{nullptr, 0, &sge, 1}));
}

u32 Endpoint::complete()
{
	const bool completed = changed_.wait_for(patience, [this] {
		completions_.arm();
		return !completions_.poll(completion_).empty();
	});

	return completed ? last_completion().status : not_completed;
}

void Endpoint::note_event(u32 type)
{
	events_.with([type](Events &events) { events.seen |= 1U << type; });
	wake();
}

Result<> Endpoint::await(shim_cm_event_type type)
{
	const auto seen = [type](Events &events) { return (events.seen & 1U << type) != 0; };

	if (!changed_.wait_for(patience, [&] { return events_.with(seen); }))
		return Errno::timed_out;
	return Done{};
}

Result<> Endpoint::create_queues()
{
	TRY(domain.create(id_));
	TRY(completions_.create(domain.device(), 2 * queue_depth, 0, this));
	TRY(pair_.create(id_, domain, completions_, completions_,
			 {queue_depth, max_sges, queue_depth}));
	return Done{};
}

void Endpoint::close()
{
	if (pair_)
		id_.disconnect();
	pair_.destroy();
	completions_.destroy();
	domain.destroy();
	id_.destroy();
}

Loopback::~Loopback()
{
	listener_.destroy();
	client.close();
	server.close();
}

// Listening fails unless the address is the guest's own, so nothing ever leaves it.
Result<> Loopback::resolve()
{
	Address address;

	shim_kunit_guest_address(&address);
	TRY(listener_.listen(shim_kunit_network(), this, address, 1, 0));
	TRY(client.id_.create(shim_kunit_network(), &client, 0));
	TRY(client.id_.resolve_address({}, shim_cm_local_address(listener_.raw()), patience));
	TRY(client.await(SHIM_CM_ADDRESS_RESOLVED));
	TRY(client.id_.resolve_route(patience));
	return client.await(SHIM_CM_ROUTE_RESOLVED);
}

Result<> Loopback::set_up()
{
	static constexpr CmParameters request = {
		.private_data = nullptr,
		.private_data_length = 0,
		.incoming_reads = 1,
		.outgoing_reads = 0,
		.retries = 6,
		.not_ready_retries = 6,
	};
	CmParameters response = request;

	std::swap(response.incoming_reads, response.outgoing_reads);
	TRY(resolve());
	TRY(client.create_queues());
	TRY(client.id_.connect(request));
	TRY(server.await(SHIM_CM_CONNECT_REQUEST));
	TRY(server.create_queues());
	TRY(server.id_.accept(response, 0));
	TRY(client.await(SHIM_CM_ESTABLISHED));
	return server.await(SHIM_CM_ESTABLISHED);
}

void Loopback::on_connect_request(rdma_cm_id *id)
{
	server.id_.adopt(id, &server);
	server.note_event(SHIM_CM_CONNECT_REQUEST);
}

} // namespace rpcrdma::test

using namespace rpcrdma;
using namespace rpcrdma::test;

// The shims call these in place of the module's.
int rpcrdma_listener_event(rpcrdma_listener *listener, rdma_cm_id *id, const CmEvent *event)
{
	if (event->type == SHIM_CM_CONNECT_REQUEST)
		static_cast<Loopback *>(listener)->on_connect_request(id);
	return 0;
}

void rpcrdma_connection_event(rpcrdma_connection *connection, const CmEvent *event)
{
	static_cast<Endpoint *>(connection)->note_event(event->type);
}

void rpcrdma_completion_event(rpcrdma_connection *connection)
{
	static_cast<Endpoint *>(connection)->wake();
}

// The cases learn of errors from completions.
void rpcrdma_queue_event(rpcrdma_connection * /* connection */, u32 /* type */)
{
}
