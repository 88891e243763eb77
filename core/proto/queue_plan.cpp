// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/proto/queue_plan.hpp>

namespace rpcrdma {
namespace {

constexpr u32 min_send_depth = 2;

bool fits(const QueuePlan &plan, const DeviceLimits &device)
{
	return max(plan.send_depth, plan.receive_depth) < device.max_queue_depth &&
	       plan.completions() <= device.max_completions;
}

} // namespace

Result<QueuePlan> plan_queues(const DeviceLimits &device, const QueueNeeds &needs)
{
	const u32 deepest = max(device.max_queue_depth, 1U) - 1;
	QueuePlan plan = {
		.send_depth = max(min(preferred_send_depth, deepest), min_send_depth),
		.receive_depth = max(min(needs.wanted_receives, deepest), needs.min_receives),
	};

	if (needs.transfers) {
		plan.write_sges = max(min(device.max_send_sges, max_transfer_sges), 1U);
		plan.read_sges = max(min(device.max_read_sges, plan.write_sges), 1U);
	}
	while (!fits(plan, device))
		plan = TRY(shrink_queues(plan, needs));
	return plan;
}

Result<QueuePlan> shrink_queues(QueuePlan plan, const QueueNeeds &needs)
{
	const u32 before = plan.completions();

	plan.send_depth = max(plan.send_depth / 2, min_send_depth);
	plan.receive_depth = max(plan.receive_depth / 2, needs.min_receives);
	if (plan.completions() == before)
		return Errno::too_large;
	return plan;
}

Result<RegionPlan> plan_regions(const DeviceLimits &device, u32 longest_run_pages)
{
	const u32 pages = min(device.max_region_pages, longest_run_pages);

	if (!device.fast_registration || pages < 2)
		return Errno::protocol;
	if (pages == longest_run_pages)
		return RegionPlan{pages, 1};
	// ib_sg_to_pages() gives back the last page of a region that fills up within an extent.
	return RegionPlan{pages, divide_up(longest_run_pages, pages - 1)};
}

} // namespace rpcrdma
