// SPDX-License-Identifier: GPL-2.0-only
#include "chunks.hpp"

namespace rpcrdma::client {

Result<Mapping *> Chunks::take_mapping(ChunkMappings &mappings, u32 length,
				       Pooled<ChunkMapping> &keeper)
{
	if (!std::exchange(has_any_, true) && length <= max_small_chunk) {
		small_.move_to(mappings.for_small_chunks);
		return &small_;
	}
	keeper = TRY(mappings.pool.take());
	return &keeper->mapping;
}

Result<> Chunks::offer_to_read(Channel &channel, ChunkMappings &mappings, const XdrBuffer &call,
			       Range range, bool transient_pages, Segments &segments)
{
	Mapping &mapping = *TRY(take_mapping(mappings, range.length, readable_));
	const Range after_head = overlap(range, {call.head().end(), call.length()});

	if (range.offset < call.head().end())
		TRY(mapping.add(call, overlap(range, call.head())));
	TRY(transient_pages ? mapping.add_and_hold(call, after_head)
			    : mapping.add(call, after_head));
	TRY(mapping.map(SHIM_TO_DEVICE));
	return assign_regions(channel, mapping, Access::remote_read, segments);
}

Result<> Chunks::offer_to_write(Channel &channel, ChunkMappings &mappings, const XdrBuffer &reply,
				Range range, const XdrBuffer &overflow, Segments &segments)
{
	Mapping &mapping =
		*TRY(take_mapping(mappings, range.length + overflow.pages().length, writable_));

	TRY(mapping.add(reply, range));
	TRY(mapping.add_and_hold(overflow, overflow.pages()));
	TRY(mapping.map(SHIM_FROM_DEVICE));
	return assign_regions(channel, mapping, Access::remote_write, segments);
}

Result<> Chunks::assign_regions(Channel &channel, const Mapping &mapping, Access access,
				Segments &segments)
{
	for (Mapping::Cursor cursor(mapping); !cursor.done();) {
		if (!segments.push(TRY(registration_.extend(channel.regions(), cursor, access))))
			return Errno::too_large;
	}
	return Done{};
}

void Chunks::unmap()
{
	const auto recycle = [](Pooled<ChunkMapping> &chunk) {
		if (chunk)
			chunk->mapping.clear();
		chunk.reset();
	};

	registration_.recycle_regions();
	small_.clear();
	recycle(readable_);
	recycle(writable_);
	has_any_ = false;
}

} // namespace rpcrdma::client
