// SPDX-License-Identifier: GPL-2.0-only
// The memory of one RPC that the server may reach: a Read chunk, and a Write or Reply chunk.
#pragma once

#include <rpcrdma/proto/call_plan.hpp>
#include <rpcrdma/rdma/channel.hpp>

namespace rpcrdma::client {

// The largest READ or WRITE, and a page for what goes around it.
inline constexpr u32 max_payload = 1 * MiB + page_size;
// For a start in the middle of a page, and a head and a tail of several pages.
inline constexpr u32 extra_chunk_pages = 8;
inline constexpr u32 max_chunk_pages = max_payload / page_size + extra_chunk_pages;
// Up to here, a trip to a pool would be a noticeable part of an RPC's cost.
inline constexpr u32 max_small_chunk = 16 * KiB;
inline constexpr u32 small_chunk_pages = max_small_chunk / page_size + extra_chunk_pages;

struct ChunkMapping : PoolItem<ChunkMapping> {
	using Config = Mapping::Config;

	Result<> init(const Config &config, shim_effort effort)
	{
		return mapping.init(config, effort);
	}
	static u32 extra_memory(const Config &config) { return config.memory(); }

	Mapping mapping;
};

// What one connection has for mapping chunks.
struct ChunkMappings {
	Mapping::Config for_small_chunks{};
	Pool<ChunkMapping> pool;
};

class Chunks {
public:
	Result<> init(shim_effort effort) { return small_.init(small_config(), effort); }
	static u32 extra_memory() { return small_config().memory(); }

	// Each at most once, and unmap() follows even if it fails. Both sleep.
	// Transient pages, which hold the tail too, may be freed by their owner at any time.
	Result<> offer_to_read(Channel &channel, ChunkMappings &mappings, const XdrBuffer &call,
			       Range range, bool transient_pages, Segments &segments);
	// The overflow follows the range, and its owner may free it at any time.
	Result<> offer_to_write(Channel &channel, ChunkMappings &mappings, const XdrBuffer &reply,
				Range range, const XdrBuffer &overflow, Segments &segments);

	bool empty() const { return !has_any_; }
	Registration &registration() { return registration_; }

	// Gives the memory back to the CPU. See Registration::recycle_regions().
	void unmap();

private:
	static Mapping::Config small_config()
	{
		return Mapping::Config::for_any_device(small_chunk_pages);
	}

	Result<Mapping *> take_mapping(ChunkMappings &mappings, u32 length,
				       Pooled<ChunkMapping> &keeper);
	Result<> assign_regions(Channel &channel, const Mapping &mapping, Access access,
				Segments &segments);

	bool has_any_ = false;
	Mapping small_; // for the first chunk, if it fits
	Pooled<ChunkMapping> readable_;
	Pooled<ChunkMapping> writable_;
	Registration registration_;
};

} // namespace rpcrdma::client
