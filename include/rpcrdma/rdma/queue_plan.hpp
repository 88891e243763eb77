// SPDX-License-Identifier: GPL-2.0-only
// Sizes that follow from what a device can do.
#pragma once

#include <rpcrdma/kernel/device.hpp>

namespace rpcrdma {

// Longer chains wait their turn, so this bounds memory and not what can be sent.
inline constexpr u32 preferred_send_depth = 254;
// The most that fit in a Send Queue entry of 512 bytes, on mlx5 and on soft-RoCE.
inline constexpr u32 preferred_transfer_sges = 19;
// A short queue with larger entries has fewer, and holds about as many bytes of transfers.
inline constexpr u32 sges_in_short_send_queue = 1024;
inline constexpr u32 fewest_send_entries = 64;
// We use up to this many, if that size happens to have room for them.
inline constexpr u32 max_transfer_sges = 32;

// The depths leave out one entry of each queue, which is kept for the drain.
struct QueuePlan {
	u32 send_depth = 0;
	u32 receive_depth = 0;
	u32 write_sges = 1;
	u32 read_sges = 1;

	constexpr u32 send_entries() const { return send_depth + 1; }
	constexpr u32 receive_entries() const { return receive_depth + 1; }
	constexpr bool operator==(const QueuePlan &) const = default;
};

struct QueueNeeds {
	u32 wanted_receives = 0;
	u32 min_receives = 0;
	bool transfers = false; // RDMA Reads and Writes, as opposed to Sends only
	bool short_send_queue = false;
};

Result<QueuePlan> plan_queues(const DeviceLimits &device, const QueueNeeds &needs);

// The plan for a queue pair that has turned out to have room for this many scatter entries.
QueuePlan use_granted_sges(QueuePlan plan, const DeviceLimits &device, u32 granted);

// A device may refuse queues that are within its limits. Fails when nothing smaller will do.
Result<QueuePlan> shrink_queues(QueuePlan plan, const QueueNeeds &needs);

struct RegionPlan {
	u32 pages = 0;		// that one memory region holds
	u32 regions_needed = 0; // at most, for the longest run of pages
	u32 page_size = 0;	// of the region's pages, which can be smaller than the host's
};

// The run is counted in the host's pages.
Result<RegionPlan> plan_regions(const DeviceLimits &device, u32 longest_run_pages,
				u32 host_page_size = LAYOUT_PAGE_SIZE);

} // namespace rpcrdma
