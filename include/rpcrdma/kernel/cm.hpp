// SPDX-License-Identifier: GPL-2.0-only
// An id of the RDMA connection manager.
#pragma once

#include <rpcrdma/base/result.hpp>
#include <rpcrdma/base/time.hpp>
#include <rpcrdma/kernel/address.hpp>
#include <rpcrdma/kernel/handle.hpp>
#include <rpcrdma/shim/cm.h>

namespace rpcrdma {

using CmEvent = shim_cm_event;
using CmParameters = shim_cm_parameters;

// A traffic class of 0 leaves the choice to the port's default, or to the client.
class CmId : public Handle<rdma_cm_id, shim_cm_destroy> {
public:
	Result<> create(net *network, rpcrdma_connection *connection, u8 traffic_class)
	{
		TRY(from_errno(shim_cm_create(network, connection, &raw_)));
		set_traffic_class(traffic_class);
		return Done{};
	}

	Result<> listen(net *network, rpcrdma_listener *listener, const Address &address,
			u32 backlog, u8 traffic_class)
	{
		TRY(from_errno(shim_cm_create_listener(network, listener, &raw_)));
		set_traffic_class(traffic_class);
		const Result<> listening = from_errno(shim_cm_listen(raw_, &address, backlog));

		if (!listening)
			destroy();
		return listening;
	}

	// For the id of a connect request, from within the listener's event handler.
	void adopt(rdma_cm_id *id, rpcrdma_connection *connection)
	{
		raw_ = id;
		shim_cm_adopt(id, connection);
	}

	// Takes over an id that is only to be destroyed.
	void inherit(CmId &other)
	{
		shim_cm_disown(other.raw_);
		raw_ = std::exchange(other.raw_, nullptr);
	}

	Result<> resolve_address(const Address &local, const Address &peer, Duration timeout)
	{
		return from_errno(shim_cm_resolve_address(raw_, &local, &peer, timeout.ms));
	}

	Result<> resolve_route(Duration timeout)
	{
		return from_errno(shim_cm_resolve_route(raw_, timeout.ms));
	}

	Result<> connect(const CmParameters &ours)
	{
		return from_errno(shim_cm_connect(raw_, &ours));
	}
	Result<> accept(const CmParameters &ours, u8 traffic_class)
	{
		return from_errno(traffic_class == 0
					  ? shim_cm_accept(raw_, &ours)
					  : shim_cm_accept_with_class(raw_, &ours, traffic_class));
	}

	bool exceeds_interface_mtu() const
	{
		const shim_mtus mtus = shim_cm_mtus(raw_);

		return mtus.path > mtus.interface;
	}

	void notify_first_packet() { shim_cm_notify_first_packet(raw_); }
	void disconnect() { shim_cm_disconnect(raw_); }

private:
	void set_traffic_class(u8 traffic_class)
	{
		if (traffic_class != 0)
			shim_cm_set_traffic_class(raw_, traffic_class);
	}
};

} // namespace rpcrdma
