// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/kernel/memory_region.hpp>
#include <rpcrdma/shim/sync.h>

namespace rpcrdma {

Result<> MemoryRegion::init(const Recipe &recipe)
{
	const Device &device = *recipe.device;
	const NoIoScope no_io;

	pages_ = recipe.pages;
	return from_errno(
		shim_mr_create(device.raw(), pages_, device.limits().regions_with_gaps, &raw_));
}

Result<> MemoryRegion::assign(Mapping::Cursor &cursor, Access access)
{
	const Mapping &mapping = *cursor.mapping_;
	const u32 extents = min(mapping.extents_ - cursor.extent_, pages_);
	const int error = shim_mr_assign(raw_, mapping.table_, cursor.extent_, extents,
					 cursor.offset_in_extent_);

	shim_mr_describe(raw_, &region_);
	if (error != 0 || region_.length == 0)
		return Errno::no_buffers;

	// The device cares only for the offset within the first page. The rest would tell the
	// peer a kernel address, and serves better as a secret that a forged access must guess.
	const u64 address = u64(shim_random()) << 32 | (region_.address & (page_size - 1));

	shim_mr_rename(raw_, u8(region_.remote_key + 1), address);
	shim_mr_describe(raw_, &region_);
	access_ = access;
	exposed_ = true;
	cursor.seek(cursor.position() + region_.length);
	return Done{};
}

Segment MemoryRegion::segment() const
{
	return {RemoteKey(region_.remote_key), region_.length, region_.address};
}

Sge MemoryRegion::local(u32 offset) const
{
	return {region_.address + offset, region_.length - offset, region_.local_key};
}

SendRequest MemoryRegion::registration() const
{
	SendRequest request{};

	request.opcode = SHIM_OP_REGISTER;
	request.region = {raw_, region_.remote_key, u32(access_), region_.length};
	return request;
}

SendRequest MemoryRegion::invalidation() const
{
	SendRequest request{};

	request.opcode = SHIM_OP_INVALIDATE;
	request.invalidate_key = region_.remote_key;
	return request;
}

} // namespace rpcrdma
