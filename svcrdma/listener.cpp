// SPDX-License-Identifier: GPL-2.0-only
#include "listener.hpp"

#include <rpcrdma/kernel/report.hpp>

namespace rpcrdma::server {
namespace {

// Connections that nfsd has not adopted yet, as when all its threads are busy.
constexpr u32 backlog = 128;
constexpr Duration relisten_interval = milliseconds(500);

} // namespace

Listener::Listener(net *network, const Address &address, u32 max_message)
	: network_(network), address_(address), max_message_(max_message)
{
	relisten_.bind<&Listener::listen_again>(*this, SHIM_WQ_CONTROL, "rpcrdma_relisten");
}

Result<svc_xprt *> Listener::create(svc_serv *service, net *network, const Address &address)
{
	Listener *listener = TRY(make<Listener>(network, address, max_message_size(service)));
	SvcTransport &transport = listener->transport_;

	if (const Result<> created = transport.create_listener(service, network, address, listener);
	    !created) {
		listener->free();
		return created.error();
	}
	if (const Result<> listening = listener->listen(); !listening) {
		listener->detach();
		transport.discard();
		return listening.error();
	}
	return transport.raw();
}

Result<> Listener::listen()
{
	return id_.listen(network_, this, address_, backlog, traffic_class());
}

// Only a listener that is bound to one address loses its device. It waits for another.
void Listener::listen_again()
{
	if (detached_.read() != 0)
		return;
	id_.destroy();
	if (!listen())
		relisten_.queue(relisten_interval);
}

// Until the id is gone, its handler can queue the work again.
void Listener::detach()
{
	detached_.exchange(1);
	relisten_.cancel();
	id_.destroy();
	relisten_.cancel();
	while (Server *server = next_arrival())
		server->discard();
}

void Listener::free()
{
	transport_.destroy();
	unmake(this);
}

Result<> Listener::on_cm_event(rdma_cm_id *id, const CmEvent &event)
{
	if (event.type == SHIM_CM_CONNECT_REQUEST)
		return on_request(id, event.parameters);
	if (event.type == SHIM_CM_DEVICE_REMOVAL || event.type == SHIM_CM_ADDRESS_CHANGE)
		relisten_.queue();
	return Done{};
}

Result<> Listener::on_request(rdma_cm_id *id, const CmParameters &request)
{
	if (arrivals_.with([](Arrivals &arrivals) { return arrivals.count >= backlog; }))
		return Errno::refused;

	Server *server = TRY(Server::accept(transport_, max_message_, id, request));
	arrivals_.with([&](Arrivals &arrivals) {
		arrivals.servers.push_back(*server);
		arrivals.count++;
		transport_.signal_connection();
	});
	return Done{};
}

Server *Listener::next_arrival()
{
	return arrivals_.with([this](Arrivals &arrivals) {
		Server *server = arrivals.servers.pop_front();

		arrivals.count -= server ? 1 : 0;
		if (arrivals.servers.empty())
			transport_.clear_connection();
		return server;
	});
}

// One that has failed in the meantime is handed over too, and nfsd closes it.
svc_xprt *Listener::hand_over()
{
	const Server *server = next_arrival();

	return server ? server->transport() : nullptr;
}

} // namespace rpcrdma::server
