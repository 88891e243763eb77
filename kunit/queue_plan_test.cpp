// SPDX-License-Identifier: GPL-2.0-only
// Queue and region sizes, on devices large and small.
#include "expect.hpp"
#include <rpcrdma/rdma/queue_plan.hpp>

namespace rpcrdma::test {
namespace {

constexpr QueueNeeds server = {.wanted_receives = 130, .min_receives = 4, .transfers = true};

constexpr DeviceLimits large_device()
{
	DeviceLimits device{};

	device.max_queue_depth = 32768;
	device.max_completions = 4 * MiB - 1;
	device.max_send_sges = device.max_read_sges = 30;
	device.max_region_pages = 65536;
	device.fast_registration = true;
	return device;
}

void large_device_gives_what_is_wanted()
{
	const Result<QueuePlan> plan = plan_queues(large_device(), server);

	REQUIRE(plan);
	EXPECT_EQ(plan->receive_depth, 130);
	EXPECT_EQ(plan->send_depth, 254);
	EXPECT_EQ(plan->write_sges, preferred_transfer_sges);
	EXPECT_EQ(plan->read_sges, preferred_transfer_sges);
	EXPECT_EQ(plan->receive_entries(), 130 + 1);
	EXPECT_EQ(plan->send_entries(), 254 + 1);
}

void short_send_queue_has_fewer_entries_if_they_are_large()
{
	static constexpr struct {
		u32 sges;
		u32 depth;
	} sizes[] = {{3, 254}, {4, 254}, {6, 126}, {13, 62}, {30, 62}};
	DeviceLimits device = large_device();
	QueueNeeds needs = server;

	needs.short_send_queue = true;
	for (const auto &size : sizes) {
		NOTE(size.sges);
		device.max_send_sges = size.sges;

		const Result<QueuePlan> plan = plan_queues(device, needs);
		EXPECT(plan && plan->send_depth == size.depth && plan->receive_depth == 130);
	}
}

// mlx5 grants as many as fit in the entry.
void granted_sges_are_used_within_the_limits()
{
	DeviceLimits device = large_device();

	device.max_read_sges = 20;
	EXPECT_EQ(use_granted_sges({}, device, 26).write_sges, 26);
	EXPECT_EQ(use_granted_sges({}, device, 26).read_sges, 20);
	EXPECT_EQ(use_granted_sges({}, device, 31).write_sges, 30);
	device.max_send_sges = 96;
	EXPECT_EQ(use_granted_sges({}, device, 96).write_sges, max_transfer_sges);
}

void sends_alone_need_one_sge()
{
	const Result<QueuePlan> plan = plan_queues(large_device(), {130, 4, false});

	REQUIRE(plan);
	EXPECT_EQ(plan->send_depth, preferred_send_depth);
	EXPECT_EQ(plan->write_sges, 1);
	EXPECT_EQ(plan->read_sges, 1);
}

// A Read goes on the Send Queue too, so both limits bind it. Some drivers report 0 for Reads.
void device_with_three_sges()
{
	DeviceLimits device = large_device();

	device.max_send_sges = 3;
	for (device.max_read_sges = 0; device.max_read_sges <= 4; device.max_read_sges++) {
		static constexpr u32 expected[] = {1, 1, 2, 3, 3};
		const Result<QueuePlan> plan = plan_queues(device, server);

		REQUIRE(plan);
		EXPECT_EQ(plan->send_depth, preferred_send_depth);
		EXPECT_EQ(plan->write_sges, 3);
		EXPECT_EQ(plan->read_sges, expected[device.max_read_sges]);
	}
}

void each_queue_keeps_an_entry_for_the_drain()
{
	DeviceLimits device = large_device();

	for (u32 depth = 0; depth <= 300; depth++) {
		NOTE(depth);
		device.max_queue_depth = depth;

		const Result<QueuePlan> plan = plan_queues(device, server);
		EXPECT_EQ(bool(plan), depth >= 4 + 1);
		if (plan) {
			EXPECT_EQ(plan->receive_depth, min(depth - 1, 130U));
			EXPECT_EQ(plan->send_depth, min(depth - 1, 254U));
		}
	}
}

// The least is four Receives and their drain.
void every_completion_has_room()
{
	DeviceLimits device = large_device();

	for (u32 room = 0; room <= 400; room++) {
		NOTE(room);
		device.max_completions = room;

		const Result<QueuePlan> plan = plan_queues(device, server);
		EXPECT_EQ(bool(plan), room >= 4 + 1);
		if (plan) {
			EXPECT(plan->send_depth + 1 <= room && plan->receive_depth + 1 <= room);
			EXPECT(plan->send_depth >= 2 && plan->receive_depth >= 4);
		}
	}
}

void long_send_queue_shrinks_before_the_receive_queue()
{
	const Result<QueuePlan> plan = shrink_queues({254, 130, 19, 19}, server);

	EXPECT(plan && plan->send_depth == 62 && plan->receive_depth == 130);
}

void shrinking_reaches_the_minimum_and_then_fails()
{
	QueuePlan plan = {254, 130, 3, 2};

	for (u32 attempt = 0; attempt < 8; attempt++) {
		const Result<QueuePlan> smaller = shrink_queues(plan, server);

		if (!smaller)
			break;
		EXPECT(smaller->send_depth + smaller->receive_depth <
		       plan.send_depth + plan.receive_depth);
		plan = *smaller;
	}
	EXPECT(plan.send_depth == 2 && plan.receive_depth == 4);
	EXPECT(plan.write_sges == 3 && plan.read_sges == 2);
	EXPECT_ERROR(shrink_queues(plan, server), Errno::too_large);
}

void one_region_if_the_device_allows()
{
	DeviceLimits device = large_device();

	for (const u32 pages : {257U, 258U, 65536U}) {
		device.max_region_pages = pages;

		const Result<RegionPlan> plan = plan_regions(device, 257);
		EXPECT(plan && plan->pages == 257 && plan->regions_needed == 1);
	}
}

// A full region may give its last page back, so only the others count.
void small_regions_just_cover_the_longest_run()
{
	DeviceLimits device = large_device();

	for (u32 pages = 2; pages < 257; pages++) {
		NOTE(pages);
		device.max_region_pages = pages;

		const Result<RegionPlan> plan = plan_regions(device, 257);
		REQUIRE(plan);
		EXPECT_EQ(plan->pages, pages);
		EXPECT(plan->regions_needed * (pages - 1) >= 257);
		EXPECT((plan->regions_needed - 1) * (pages - 1) < 257);
	}
}

// irdma, on a host with pages of 64 KiB.
void regions_use_4_kib_pages_if_the_device_lacks_the_hosts()
{
	DeviceLimits device = large_device();

	device.region_page_sizes = 4 * KiB | 2 * MiB;
	const Result<RegionPlan> small = plan_regions(device, 25, 64 * KiB);
	EXPECT(small && small->page_size == 4 * KiB && small->pages == 400 &&
	       small->regions_needed == 1);

	device.region_page_sizes |= u64(64) * KiB;
	const Result<RegionPlan> large = plan_regions(device, 25, 64 * KiB);
	EXPECT(large && large->page_size == 64 * KiB && large->pages == 25);

	device.region_page_sizes = u64(2) * MiB;
	EXPECT(!plan_regions(device, 25, 64 * KiB));
}

void no_region_has_more_than_512_pages()
{
	const Result<RegionPlan> plan = plan_regions(large_device(), 1025);

	EXPECT(plan && plan->pages == 512 && plan->regions_needed == 3);
}

void device_without_usable_regions_is_refused()
{
	DeviceLimits device = large_device();

	for (device.max_region_pages = 0; device.max_region_pages < 2; device.max_region_pages++)
		EXPECT(!plan_regions(device, 257));
	device = large_device();
	device.fast_registration = false;
	EXPECT(!plan_regions(device, 257));
}

} // namespace

extern "C" constinit const shim_kunit_case rpcrdma_kunit_queue_plan[] = {
	CASE(large_device_gives_what_is_wanted),
	CASE(short_send_queue_has_fewer_entries_if_they_are_large),
	CASE(granted_sges_are_used_within_the_limits),
	CASE(sends_alone_need_one_sge),
	CASE(device_with_three_sges),
	CASE(each_queue_keeps_an_entry_for_the_drain),
	CASE(every_completion_has_room),
	CASE(long_send_queue_shrinks_before_the_receive_queue),
	CASE(shrinking_reaches_the_minimum_and_then_fails),
	CASE(one_region_if_the_device_allows),
	CASE(small_regions_just_cover_the_longest_run),
	CASE(regions_use_4_kib_pages_if_the_device_lacks_the_hosts),
	CASE(no_region_has_more_than_512_pages),
	CASE(device_without_usable_regions_is_refused),
	{},
};

} // namespace rpcrdma::test
