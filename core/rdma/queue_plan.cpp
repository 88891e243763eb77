// SPDX-License-Identifier: GPL-2.0-only
#include <bit>
#include <rpcrdma/rdma/queue_plan.hpp>

namespace rpcrdma {
namespace {

constexpr u32 min_send_depth = 2;
constexpr u32 smallest_page_size = 4 * KiB;
// Beyond this irdma may build a page list of two levels, which irdma_post_send() misreads.
constexpr u32 max_region_pages = 512;

bool fits(const QueuePlan &plan, const DeviceLimits &device)
{
	return max(plan.send_entries(), plan.receive_entries()) <=
	       min(device.max_queue_depth, device.max_completions);
}

// Drivers round up to a power of two, some after adding an entry of their own to the drain's.
u32 short_send_depth(const QueuePlan &plan)
{
	const u32 entries = sges_in_short_send_queue / std::bit_ceil(plan.write_sges);

	return max(entries, fewest_send_entries) - 2;
}

} // namespace

Result<QueuePlan> plan_queues(const DeviceLimits &device, const QueueNeeds &needs)
{
	const u32 deepest = max(device.max_queue_depth, 1U) - 1;
	QueuePlan plan = {
		.send_depth = max(min(preferred_send_depth, deepest), min_send_depth),
		.receive_depth = max(min(needs.wanted_receives, deepest), needs.min_receives),
	};

	if (needs.transfers)
		plan = use_granted_sges(plan, device, preferred_transfer_sges);
	if (needs.short_send_queue)
		plan.send_depth = min(plan.send_depth, short_send_depth(plan));
	while (!fits(plan, device))
		plan = TRY(shrink_queues(plan, needs));
	return plan;
}

QueuePlan use_granted_sges(QueuePlan plan, const DeviceLimits &device, u32 granted)
{
	plan.write_sges = max(min(min(granted, device.max_send_sges), max_transfer_sges), 1U);
	plan.read_sges = max(min(device.max_read_sges, plan.write_sges), 1U);
	return plan;
}

Result<QueuePlan> shrink_queues(QueuePlan plan, const QueueNeeds &needs)
{
	const QueuePlan before = plan;

	// This costs no credits.
	if (plan.send_depth > short_send_depth(plan)) {
		plan.send_depth = short_send_depth(plan);
		return plan;
	}
	plan.send_depth = max(plan.send_depth / 2, min_send_depth);
	plan.receive_depth = max(plan.receive_depth / 2, needs.min_receives);
	if (plan == before)
		return Errno::too_large;
	return plan;
}

// irdma takes a page size that it does not know for 4 KiB. Others honour only the host's.
Result<RegionPlan> plan_regions(const DeviceLimits &device, u32 longest_run_pages,
				u32 host_page_size)
{
	const u32 page_size = (device.region_page_sizes & host_page_size) != 0 ? host_page_size
									       : smallest_page_size;
	const u32 run = longest_run_pages * (host_page_size / page_size);
	const u32 pages = min(min(device.max_region_pages, max_region_pages), run);

	if (!device.fast_registration || pages < 2)
		return Errno::protocol;
	if (page_size != host_page_size && (device.region_page_sizes & page_size) == 0)
		return Errno::protocol;
	if (pages == run)
		return RegionPlan{pages, 1, page_size};
	// ib_sg_to_pages() gives back the last page of a region that fills up within an extent.
	return RegionPlan{pages, divide_up(run, pages - 1), page_size};
}

} // namespace rpcrdma
