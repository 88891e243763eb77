// SPDX-License-Identifier: GPL-2.0-only
// WaitQueue and Gate, with real sleeps.
#include "background.hpp"

namespace rpcrdma::test {
namespace {

struct Threads {
	Background first;
	Background second;
	WaitQueue queue;
	Gate gate;
	Atomic flag;
};

bool admits(Gate &gate)
{
	return bool(Gate::Pass(gate));
}

void true_condition_needs_no_wake_up(Threads &threads)
{
	const Instant start = now();

	EXPECT(threads.queue.wait_for(patience, [] { return true; }));
	EXPECT(now().since(start) < patience);
	EXPECT(threads.queue.wait_for({}, [] { return true; }));
}

void wake_ups_do_not_cut_a_timeout_short(Threads &threads)
{
	const auto pester = [&] {
		eventually([&] {
			threads.queue.wake();
			return threads.flag.read() != 0;
		});
	};
	const Instant start = now();

	threads.first.start(pester);
	EXPECT(!threads.queue.wait_for(a_while, [] { return false; }));
	EXPECT(now().since(start) >= a_while);
	EXPECT(now().since(start) < patience);
	threads.flag.add(1);
	threads.first.join();
}

// A sleeper that is not woken would still see the flag, but only after its timeout.
void wake_reaches_every_sleeper(Threads &threads)
{
	Atomic woken;
	const auto sleeper = [&] {
		woken.add(
			threads.queue.wait_for(patience, [&] { return threads.flag.read() != 0; }));
	};
	const Instant start = now();

	threads.first.start(sleeper);
	threads.second.start(sleeper);
	shim_sleep_ms(a_while.ms);
	EXPECT_EQ(woken.read(), 0);

	threads.flag.add(1);
	threads.queue.wake();
	threads.first.join();
	threads.second.join();
	EXPECT_EQ(woken.read(), 2);
	EXPECT(now().since(start) < patience);
}

void gate_admits_only_while_open(Threads &threads)
{
	for (u32 round = 0; round < 2; round++) {
		EXPECT(!threads.gate.is_open() && !admits(threads.gate));
		threads.gate.open();
		EXPECT(threads.gate.is_open() && admits(threads.gate));
		threads.gate.close();
	}
}

void close_waits_for_the_last_user(Threads &threads)
{
	const auto closer = [&] {
		threads.gate.close();
		threads.flag.add(1);
	};

	threads.gate.open();
	{
		const Gate::Pass last(threads.gate);
		{
			const Gate::Pass other(threads.gate);

			EXPECT(last && other);
			threads.first.start(closer);
			EXPECT(eventually([&] { return !threads.gate.is_open(); }));
			EXPECT(!admits(threads.gate));
		}
		shim_sleep_ms(a_while.ms);
		EXPECT_EQ(threads.flag.read(), 0);
	}
	EXPECT(eventually([&] { return threads.flag.read() == 1; }));
	threads.first.join();
}

void nobody_is_inside_a_closed_gate(Threads &threads)
{
	Atomic inside;
	Atomic visits;
	const auto visitor = [&] {
		while (threads.flag.read() == 0) {
			if (const Gate::Pass pass(threads.gate); pass) {
				inside.add(1);
				visits.add(1);
				shim_sleep_ms(1);
				inside.subtract(1);
			}
		}
	};

	threads.first.start(visitor);
	for (u32 round = 0; round < 50; round++) {
		const u32 before = visits.read();

		threads.gate.open();
		const bool visited = eventually([&] { return visits.read() != before; });
		threads.gate.close();
		EXPECT_EQ(inside.read(), 0);
		if (!EXPECT(visited))
			break;
	}
	threads.flag.add(1);
	threads.first.join();
}

} // namespace

extern "C" constinit const shim_kunit_case rpcrdma_kunit_wait[] = {
	CASE(true_condition_needs_no_wake_up),
	CASE(wake_ups_do_not_cut_a_timeout_short),
	CASE(wake_reaches_every_sleeper),
	CASE(gate_admits_only_while_open),
	CASE(close_waits_for_the_last_user),
	CASE(nobody_is_inside_a_closed_gate),
	{},
};

} // namespace rpcrdma::test
