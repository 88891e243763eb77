// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/rdma/registration.hpp>

namespace rpcrdma {

template <void (MemoryRegion::*describe)(SendRequest &) const>
bool Registration::Walk::emit(Batch &batch)
{
	for (; at_ != end_; ++at_) {
		const MemoryRegion &region = *at_;

		if (!region.exposed())
			continue;
		if (!batch.has_room())
			return false;
		batch.add_described([&](SendRequest &request) { (region.*describe)(request); });
	}
	return true;
}

bool Registration::Walk::emit_registrations(Batch &batch)
{
	return emit<&MemoryRegion::describe_registration>(batch);
}

bool Registration::Walk::emit_invalidations(Batch &batch)
{
	return emit<&MemoryRegion::describe_invalidation>(batch);
}

Result<Segment> Registration::extend(Pool<MemoryRegion> &pool, Mapping::Cursor &cursor,
				     Access access)
{
	MemoryRegion *region = TRY(pool.take()).leak();

	regions_.push_back(*region);
	TRY(region->assign(cursor, access));
	return region->segment();
}

bool Registration::exposed()
{
	for (const MemoryRegion &region : regions_) {
		if (region.exposed())
			return true;
	}
	return false;
}

void Registration::mark_invalid(RemoteKey key)
{
	for (MemoryRegion &region : regions_) {
		if (region.segment().key == key)
			region.mark_invalid();
	}
}

Sge Registration::local(u32 offset)
{
	for (const MemoryRegion &region : regions_) {
		if (offset < region.segment().length)
			return region.local(offset);
		offset -= region.segment().length;
	}
	check(false);
	return {};
}

void Registration::recycle_regions()
{
	while (MemoryRegion *region = regions_.pop_front()) {
		region->mark_invalid();
		region->recycle();
	}
}

} // namespace rpcrdma
