// SPDX-License-Identifier: GPL-2.0-only
// sim [--trace | --table | --crowd] FIRST COUNT: runs seeds until one fails. With --crowd each is a
// server with 10,000 clients.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <sys/time.h>
#include <unistd.h>

#include "cases/rig.hpp"

using namespace sim;

// The sanitizers abort, so that every failure ends in on_abort(). The model counts leaks itself.
// NOLINTBEGIN(bugprone-reserved-identifier,misc-use-internal-linkage)
extern "C" const char *__asan_default_options()
{
	return "abort_on_error=1:detect_leaks=0:detect_stack_use_after_return=0:quarantine_size_mb=16:"
	       "malloc_context_size=0:allocator_release_to_os_interval_ms=-1";
}

extern "C" const char *__ubsan_default_options()
{
	return "abort_on_error=1:print_stacktrace=1";
}
// NOLINTEND(bugprone-reserved-identifier,misc-use-internal-linkage)

namespace {

bool has_crowd;

void on_abort(int signal)
{
	if (signal == SIGVTALRM)
		fail("an endless loop");
	print_replay();
	_exit(1);
}

auto pick_case()
{
	// In percent of the seeds.
	static constexpr std::pair<u32, void (*)()> shares[] = {
		{15, calm_traffic}, {10, recovery_drill}, {10, bad_client},    {10, bad_server},
		{2, adapter_drill}, {2, shortage_drill},  {2, topology_drill}, {2, budget_drill},
		{3, path_drill},    {8, faulty_paths},	  {1, record_drill}};
	u32 dice = below(100);

	for (const auto &[share, run] : shares) {
		if (dice < share)
			return run;
		dice -= share;
	}
	return &faulty_traffic;
}

u64 run_seed(u64 seed)
{
	const itimerval cpu_limit = {.it_value = {.tv_sec = has_crowd ? 1800 : 60}};

	setitimer(ITIMER_VIRTUAL, &cpu_limit, nullptr);
	begin_seed(seed);
	configure_world();
	open_journal();

	if (has_crowd)
		crowd_drill(10'000);
	else
		pick_case()();

	REQUIRE(wait_for(1 * second, [] { return world.ids.empty(); }),
		"%zu connection ids are left", world.ids.size());
	for (const Adapter &adapter : world.adapters)
		REQUIRE(adapter.device->objects == 0, "%u device objects are left",
			adapter.device->objects);
	close_journal();

	const u64 digest = end_seed();
	rpcrdma_roster_exit();
	rpcrdma_budget_exit();
	rpcrdma_devices_exit();
	check_no_mappings_left();
	check_no_memory_left();
	return digest;
}

} // namespace

int main(int count, char **arguments)
{
	const std::string_view option = count == 4 ? *++arguments : "";
	const bool table = option == "--table";

	tracing = option == "--trace";
	has_crowd = option == "--crowd";
	if (count != 3 && !table && !tracing && !has_crowd) {
		fputs("usage: sim [--trace | --table | --crowd] FIRST COUNT\n", stderr);
		return 2;
	}
	signal(SIGABRT, on_abort);
	signal(SIGVTALRM, on_abort);

	const u64 first = strtoull(arguments[1], nullptr, 10);
	const u64 seeds = strtoull(arguments[2], nullptr, 10);
	u64 rpcs = 0;
	for (u64 seed = first; seed < first + seeds; seed++) {
		const u64 digest = run_seed(seed);

		rpcs += world.rpcs_ended;
		// A replay is worth something only if no seed depends on those before it.
		if (seed % 64 == 63 && !table && !tracing)
			REQUIRE(run_seed(seed) == digest, "the seed does not replay exactly");
		if (table && (seed - first) % 10'000 == 9'999)
			fprintf(stderr, "%llu seeds have passed\n", seed - first + 1);
	}
	printf("seeds %llu to %llu pass with %u KiB pages: %llu RPCs\n", first, first + seeds - 1,
	       page_size / KiB, rpcs);
	return table && !report_faults() ? 1 : 0;
}
