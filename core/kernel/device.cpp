// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/kernel/device.hpp>

namespace rpcrdma {

struct DevicesInUse {
	static constexpr char lock_name[] = "rpcrdma_devices";

	List<Device> devices;

	Device *find(const ib_device *raw)
	{
		for (Device &device : devices) {
			if (device.raw() == raw)
				return &device;
		}
		return nullptr;
	}
};

namespace {

constinit Locked<DevicesInUse> *registry = nullptr;
// Starts each device at another vector, or their first connections would all share a CPU.
constinit Atomic connections_made;

} // namespace

// The id stands for all ports: no driver has iWARP on only some of them.
Device::Device(const CmId &id)
	: raw_(shim_cm_device(id.raw())), vectors_given_(connections_made.add(1))
{
	shim_cm_device_limits(id.raw(), &limits_);
}

// Nothing can be allocated under the lock, so a new one is made in case it is needed.
Result<Ref<Device>> Device::of(const CmId &id)
{
	Owned<Device> fresh = TRY(make<Device>(id));

	return registry->with([&](DevicesInUse &in_use) {
		Device *device = in_use.find(fresh->raw_);

		if (!device) {
			device = fresh.leak();
			in_use.devices.push_back(*device);
		}
		device->users_.get(in_use)++;
		return Ref<Device>(device);
	});
}

void Device::put()
{
	const bool was_last = registry->with([this](DevicesInUse &in_use) {
		if (--users_.get(in_use) != 0)
			return false;
		in_use.devices.remove(*this);
		return true;
	});

	if (was_last)
		unmake(this);
}

u32 Device::next_completion_vector()
{
	return vectors_given_.add(1) % max(min(limits_.completion_vectors, shim_online_cpus()), 1U);
}

} // namespace rpcrdma

using namespace rpcrdma;

int rpcrdma_devices_init()
{
	Result<Owned<Locked<DevicesInUse>>> made = make<Locked<DevicesInUse>>();

	if (made)
		registry = (*made).leak();
	return to_errno(made);
}

void rpcrdma_devices_exit()
{
	check(registry->with([](DevicesInUse &in_use) { return in_use.devices.empty(); }));
	unmake(std::exchange(registry, nullptr));
}
