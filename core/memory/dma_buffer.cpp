// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/memory/dma_buffer.hpp>

namespace rpcrdma {

void DmaRegistry::unmap_all()
{
	mapped_.with([](Mapped &mapped) {
		while (DmaBuffer *buffer = mapped.buffers.front())
			buffer->unmap(mapped);
	});
}

DmaBuffer::~DmaBuffer()
{
	if (!registry_)
		return;
	registry_->mapped_.with([this](DmaRegistry::Mapped &mapped) {
		if (is_mapped_.get(mapped))
			unmap(mapped);
	});
}

Result<> DmaBuffer::init(DmaRegistry &registry, u32 size, shim_direction direction,
			 shim_effort effort)
{
	device_ = registry.domain_.device().raw();
	key_ = registry.domain_.local_key();
	TRY(memory_.allocate(size, effort));
	TRY(from_errno(shim_dma_map(device_, bytes().data(), size, direction, &address_)));
	registry_ = &registry;
	direction_ = direction;
	registry.mapped_.with([this](DmaRegistry::Mapped &mapped) {
		is_mapped_.get(mapped) = true;
		mapped.buffers.push_back(*this);
	});
	return Done{};
}

void DmaBuffer::unmap(DmaRegistry::Mapped &mapped)
{
	shim_dma_unmap(device_, address_, bytes().size(), direction_);
	is_mapped_.get(mapped) = false;
	mapped.buffers.remove(*this);
}

Sge DmaBuffer::give_to_device(u32 length)
{
	shim_dma_sync_for_device(device_, address_, length, direction_);
	return {address_, length, key_};
}

void DmaBuffer::take_from_device(u32 length)
{
	shim_dma_sync_for_cpu(device_, address_, length, direction_);
}

} // namespace rpcrdma
