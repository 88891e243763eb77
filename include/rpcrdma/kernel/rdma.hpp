// SPDX-License-Identifier: GPL-2.0-only
// Owners of the RDMA core's objects. Destroying one sleeps, so it is an explicit step that the
// destructor only checks.
#pragma once

#include <rpcrdma/base/time.hpp>
#include <rpcrdma/kernel/check.hpp>
#include <rpcrdma/kernel/memory.hpp>
#include <rpcrdma/shim/cm.h>

namespace rpcrdma {

using Address = shim_address;
using CmEvent = shim_cm_event;
using CmParameters = shim_cm_parameters;
using Completion = shim_wc;
using Sge = shim_sge;
using SendRequest = shim_send_wr;
using ReceiveRequest = shim_recv_wr;

template <class T, void (*destroyer)(T *)>
class Handle : Pinned {
public:
	~Handle() { check(!raw_); }

	explicit operator bool() const { return raw_ != nullptr; }
	T *raw() const { return raw_; }

	// The pointer stays until the end, since event handlers run and use it until then.
	void destroy()
	{
		if (raw_)
			destroyer(raw_);
		raw_ = nullptr;
	}

protected:
	T *raw_ = nullptr;
};

// A traffic class of 0 leaves the choice to the port's default, or to the client.
class CmId : public Handle<rdma_cm_id, shim_cm_destroy> {
public:
	Result<> create(net *network, void *connection, u8 traffic_class)
	{
		TRY(from_errno(shim_cm_create(network, connection, &raw_)));
		set_traffic_class(traffic_class);
		return Done{};
	}

	Result<> listen(net *network, void *listener, const Address &address, u32 backlog,
			u8 traffic_class)
	{
		TRY(from_errno(shim_cm_create_listener(network, listener, &raw_)));
		set_traffic_class(traffic_class);
		const Result<> listening = from_errno(shim_cm_listen(raw_, &address, backlog));

		if (!listening)
			destroy();
		return listening;
	}

	// For the id of a connect request, from within the listener's event handler.
	void adopt(rdma_cm_id *id, void *connection)
	{
		raw_ = id;
		shim_cm_adopt(id, connection);
	}

	Result<> resolve_address(const Address &peer, Duration timeout)
	{
		return from_errno(shim_cm_resolve_address(raw_, &peer, timeout.ms));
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
	void notify_first_packet() { shim_cm_notify_first_packet(raw_); }
	void disconnect() { shim_cm_disconnect(raw_); }

private:
	void set_traffic_class(u8 traffic_class)
	{
		if (traffic_class != 0)
			shim_cm_set_traffic_class(raw_, traffic_class);
	}
};

inline Address local_address(const rdma_cm_id *id)
{
	Address address;

	shim_cm_local_address(id, &address);
	return address;
}

inline Address peer_address(const rdma_cm_id *id)
{
	Address address;

	shim_cm_peer_address(id, &address);
	return address;
}

// The device that an id is bound to, with a protection domain on it.
class Device : public Handle<ib_pd, shim_pd_destroy> {
public:
	Result<> open(const CmId &id)
	{
		device_ = shim_cm_device(id.raw());
		shim_cm_device_limits(id.raw(), &limits_);
		TRY(from_errno(shim_pd_create(device_, &raw_)));
		local_key_ = shim_pd_local_key(raw_);
		return Done{};
	}

	ib_device *dma() const { return device_; }
	const shim_device_limits &limits() const { return limits_; }
	u32 local_key() const { return local_key_; }

private:
	ib_device *device_ = nullptr;
	shim_device_limits limits_{};
	u32 local_key_ = 0;
};

class CompletionQueue : public Handle<ib_cq, shim_cq_destroy> {
public:
	Result<> create(const Device &device, u32 entries, u32 vector, void *connection)
	{
		return from_errno(shim_cq_create(device.dma(), entries, vector, connection, &raw_));
	}

	Span<const Completion> poll(Span<Completion> into)
	{
		return into.first(shim_cq_poll(raw_, into.data(), into.size()));
	}

	// Returns true if it must be polled again, as the notification may have been missed.
	bool arm() { return shim_cq_arm(raw_); }
};

// The connection manager owns a queue pair through its id.
class QueuePair : Handle<rdma_cm_id, shim_cm_destroy_qp> {
public:
	using Handle::destroy;
	using Handle::operator bool;

	Result<> create(const CmId &id, const Device &device, const CompletionQueue &completions,
			const shim_qp_shape &shape)
	{
		TRY(from_errno(shim_cm_create_qp(id.raw(), device.raw(), completions.raw(), &shape,
						 &qp_)));
		raw_ = id.raw();
		return Done{};
	}

	// After a failure, any leading part of the chain may have been posted.
	Result<> post(const SendRequest &first)
	{
		return from_errno(shim_qp_post_send(qp_, &first));
	}
	Result<> post(const ReceiveRequest &first)
	{
		return from_errno(shim_qp_post_recv(qp_, &first));
	}

	// Makes the device flush whatever is posted, now or later. Sleeps.
	Result<> set_error() { return from_errno(shim_qp_set_error(qp_)); }

private:
	ib_qp *qp_ = nullptr;
};

} // namespace rpcrdma
