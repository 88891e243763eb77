// SPDX-License-Identifier: GPL-2.0-only
#include "exposure.hpp"

namespace rpcrdma::client {

Result<> Exposure::offer_to_read(ChunkPools &pools, const XdrBuffer &call, Range range,
				 bool transient_pages, Segments &segments)
{
	readable_ = TRY(pools.mappings.take());
	Mapping &mapping = readable_->mapping;
	const Range after_head = overlap(range, {call.head().end(), call.length()});

	TRY(mapping.add(call, overlap(range, call.head())));
	TRY(transient_pages ? mapping.add_and_hold(call, after_head)
			    : mapping.add(call, after_head));
	TRY(mapping.map(pools.device, SHIM_TO_DEVICE));
	return cover(pools, mapping, Access::remote_read, segments);
}

Result<> Exposure::offer_to_write(ChunkPools &pools, const XdrBuffer &reply, Range range,
				  const XdrBuffer &spill, Segments &segments)
{
	writable_ = TRY(pools.mappings.take());
	Mapping &mapping = writable_->mapping;

	TRY(mapping.add(reply, range));
	TRY(mapping.add_and_hold(spill, spill.pages()));
	TRY(mapping.map(pools.device, SHIM_FROM_DEVICE));
	return cover(pools, mapping, Access::remote_write, segments);
}

Result<> Exposure::cover(ChunkPools &pools, const Mapping &mapping, Access access,
			 Segments &segments)
{
	for (Mapping::Cursor cursor(mapping); !cursor.done();) {
		if (!segments.push(TRY(registration_.extend(pools.regions, cursor, access))))
			return Errno::too_large;
	}
	return Done{};
}

void Exposure::release(ChunkPools &pools)
{
	const auto give_back = [&](ChunkMapping *chunk) {
		if (!chunk)
			return;
		chunk->mapping.clear();
		pools.mappings.put(*chunk);
	};

	registration_.release(pools.regions);
	give_back(std::exchange(readable_, nullptr));
	give_back(std::exchange(writable_, nullptr));
}

} // namespace rpcrdma::client
