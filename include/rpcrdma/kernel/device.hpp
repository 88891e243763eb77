// SPDX-License-Identifier: GPL-2.0-only
// An RDMA adapter, and what the connections on it have in common.
#pragma once

#include <rpcrdma/base/list.hpp>
#include <rpcrdma/kernel/cm.hpp>
#include <rpcrdma/kernel/lock.hpp>
#include <rpcrdma/kernel/reference.hpp>

namespace rpcrdma {

using DeviceLimits = shim_device_limits;

struct DevicesInUse;

// There is one for each ib_device that has a connection. The connections decide its life, and not
// an ib_client: that hears of a new adapter after the connection manager, and of its removal first.
class Device : public ListNode<> {
public:
	explicit Device(const CmId &id);

	// Sleeps. Only the id keeps the adapter from leaving, so the reference must go before it.
	static Result<Ref<Device>> of(const CmId &id);
	void put();

	ib_device *raw() const { return raw_; }
	const DeviceLimits &limits() const { return limits_; }
	// Spreads the connections over the adapter's interrupts.
	u32 next_completion_vector();

private:
	ib_device *raw_;
	DeviceLimits limits_{};
	Atomic vectors_given_;
	GuardedBy<u32, DevicesInUse> users_;
};

} // namespace rpcrdma
