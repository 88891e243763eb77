// SPDX-License-Identifier: GPL-2.0-only
// The memory of one RPC that the server may reach.
#pragma once

#include <rpcrdma/core/connection.hpp>
#include <rpcrdma/proto/call_plan.hpp>

namespace rpcrdma::client {

// The largest READ or WRITE, and a page for what goes around it.
inline constexpr u32 max_payload = 1 * MiB + page_size;
// A payload that starts in the middle of a page, with a head and a tail of several pages.
inline constexpr u32 max_chunk_pages = max_payload / page_size + 8;

struct ChunkMapping : ListNode<> {
	struct Recipe {};

	Result<> init(const Recipe &) { return mapping.init(max_chunk_pages); }
	static u32 extra_memory(const Recipe &) { return Mapping::memory_for(max_chunk_pages); }

	Mapping mapping;
};

struct ChunkPools {
	const Device &device;
	Pool<MemoryRegion> &regions;
	Pool<ChunkMapping> mappings;
};

class Exposure {
public:
	// Each at most once, and release() follows even if it fails. Both sleep.
	// Transient pages, which hold the tail too, may be freed by their owner at any time.
	Result<> offer_to_read(ChunkPools &pools, const XdrBuffer &call, Range range,
			       bool transient_pages, Segments &segments);
	// The spill follows the range, and its owner may free it at any time.
	Result<> offer_to_write(ChunkPools &pools, const XdrBuffer &reply, Range range,
				const XdrBuffer &spill, Segments &segments);

	Registration &registration() { return registration_; }

	// Gives the memory back to the CPU. See Registration::release().
	void release(ChunkPools &pools);

private:
	Result<> cover(ChunkPools &pools, const Mapping &mapping, Access access,
		       Segments &segments);

	ChunkMapping *readable_ = nullptr;
	ChunkMapping *writable_ = nullptr;
	Registration registration_;
};

} // namespace rpcrdma::client
