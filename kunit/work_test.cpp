// SPDX-License-Identifier: GPL-2.0-only
// Work items on the module's two work queues.
#include "background.hpp"

namespace rpcrdma::test {
namespace {

class Job {
public:
	Job() { use(SHIM_WQ_CONTROL); }

	~Job()
	{
		held.exchange(0);
		work.cancel();
	}

	void use(shim_workqueue queue) { work.bind<&Job::run>(*this, queue, "rpcrdma_kunit_job"); }

	Work work;
	Background background;
	Atomic held; // keeps a run from finishing
	Atomic started;
	Atomic finished;

private:
	void run()
	{
		started.add(1);
		eventually([this] { return held.read() == 0; });
		finished.add(1);
	}
};

void runs_on_either_queue(Job &job)
{
	for (const shim_workqueue queue : {SHIM_WQ_COMPLETION, SHIM_WQ_CONTROL}) {
		NOTE(queue);
		job.use(queue);
		job.work.queue();
		job.work.flush();
		EXPECT_EQ(job.finished.exchange(0), 1);
	}
}

void delay_is_kept(Job &job)
{
	const Instant start = now();

	job.work.queue(a_while);
	EXPECT(eventually([&] { return job.started.read() == 1; }));
	EXPECT(now().since(start) >= a_while);
}

void waiting_work_is_queued_once_and_flush_cuts_its_delay(Job &job)
{
	const Instant start = now();

	job.work.queue(patience);
	job.work.queue();
	shim_sleep_ms(a_while.ms);
	EXPECT_EQ(job.started.read(), 0);
	job.work.flush();
	EXPECT_EQ(job.finished.read(), 1);
	EXPECT(now().since(start) < patience);
}

void running_work_runs_again_but_not_at_once(Job &job)
{
	job.held.add(1);
	job.work.queue();
	REQUIRE(eventually([&] { return job.started.read() == 1; }));
	job.work.queue();
	job.work.queue();
	shim_sleep_ms(a_while.ms);
	EXPECT_EQ(job.started.read(), 1);

	job.held.exchange(0);
	job.work.flush();
	EXPECT_EQ(job.finished.read(), 2);
}

void cancelled_work_does_not_run_until_queued_again(Job &job)
{
	job.work.queue(patience);
	job.work.cancel();
	job.work.flush();
	EXPECT_EQ(job.started.read(), 0);

	job.work.queue();
	job.work.flush();
	EXPECT_EQ(job.finished.read(), 1);
}

void cancel_waits_for_running_work(Job &job)
{
	const auto release = [&] {
		shim_sleep_ms(a_while.ms);
		job.held.exchange(0);
	};

	job.held.add(1);
	job.work.queue();
	REQUIRE(eventually([&] { return job.started.read() == 1; }));
	job.background.start(release);
	job.work.cancel();
	EXPECT_EQ(job.finished.read(), 1);
	job.background.join();
}

constinit Atomic freed;

struct SelfFreeing {
	void run()
	{
		unmake(this);
		freed.add(1);
	}

	Work work;
};

// KASAN would see any later touch.
void work_may_free_itself()
{
	Result<Owned<SelfFreeing>> made = make<SelfFreeing>();

	REQUIRE(made);
	SelfFreeing &object = *(*made).leak();
	object.work.bind<&SelfFreeing::run>(object, SHIM_WQ_CONTROL, "rpcrdma_kunit_freeing");
	object.work.queue();
	EXPECT(eventually([] { return freed.exchange(0) == 1; }));
}

} // namespace

extern "C" constinit const shim_kunit_case rpcrdma_kunit_work[] = {
	CASE(runs_on_either_queue),
	CASE(delay_is_kept),
	CASE(waiting_work_is_queued_once_and_flush_cuts_its_delay),
	CASE(running_work_runs_again_but_not_at_once),
	CASE(cancelled_work_does_not_run_until_queued_again),
	CASE(cancel_waits_for_running_work),
	CASE(work_may_free_itself),
	{},
};

} // namespace rpcrdma::test
