// SPDX-License-Identifier: GPL-2.0-only
// Buffers that stay mapped from one message to the next.
#pragma once

#include <rpcrdma/base/list.hpp>
#include <rpcrdma/kernel/lock.hpp>
#include <rpcrdma/kernel/verbs.hpp>

namespace rpcrdma {

class DmaBuffer;

// Knows every buffer of a connection. An nfsd thread can hold one for as long as its file system
// is frozen, so the device must be able to leave without it.
class DmaRegistry {
public:
	explicit DmaRegistry(const ProtectionDomain &domain) : domain_(domain) {}

	// The buffers remain valid as plain memory.
	void unmap_all();

private:
	friend class DmaBuffer;

	struct Mapped {
		static constexpr char lock_name[] = "rpcrdma_buffers";

		List<DmaBuffer> buffers;
	};

	const ProtectionDomain &domain_;
	Locked<Mapped> mapped_;
};

class DmaBuffer : public ListNode<> {
public:
	~DmaBuffer();

	// Sleeps. The registry must outlive the buffer.
	Result<> init(DmaRegistry &registry, u32 size, shim_direction direction,
		      shim_effort effort = SHIM_QUICK);

	Bytes bytes() const { return memory_.bytes(); }

	// Ownership of the first bytes passes between the device and the CPU.
	Sge give_to_device(u32 length);
	void take_from_device(u32 length);

private:
	friend class DmaRegistry;

	void unmap(DmaRegistry::Mapped &mapped);

	Block memory_;
	DmaRegistry *registry_ = nullptr;
	ib_device *device_ = nullptr;
	u64 address_ = 0;
	u32 key_ = 0;
	shim_direction direction_ = SHIM_TO_DEVICE;
	GuardedBy<bool, DmaRegistry::Mapped> is_mapped_;
};

} // namespace rpcrdma
