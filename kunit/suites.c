// SPDX-License-Identifier: GPL-2.0-only
/* Presents each table of C++ cases to KUnit as a suite with one parameterised test. */
#include <kunit/test.h>
#include <linux/module.h>

#include <rpcrdma/shim/cm.h>

#include "../shim/internal.h"
#include "shim.h"

static struct kunit *running;

void shim_kunit_fail(const char *file, u32 line, const char *expectation)
{
	KUNIT_FAIL(running, "%s:%u: expected %s", file, line, expectation);
}

void shim_kunit_show(const char *label, u64 value)
{
	kunit_err(running, "%s is %lld (%#llx)\n", label, value, value);
}

static void cases(struct kunit *test)
{
	running = test;
	rpcrdma_kunit_run(test->param_value);
}

static const void *next_case(const struct shim_kunit_case *table,
			     const struct shim_kunit_case *previous, char *description)
{
	const struct shim_kunit_case *next = previous ? previous + 1 : table;

	if (!next->name)
		return NULL;
	strscpy(description, next->name, KUNIT_PARAM_DESC_SIZE);
	return next;
}

#define DEFINE_SUITE(topic)								\
	static const void *next_##topic##_case(const void *previous, char *description)	\
	{										\
		return next_case(rpcrdma_kunit_##topic, previous, description);		\
	}										\
	static struct kunit_case topic##_cases[] = {					\
		KUNIT_CASE_PARAM(cases, next_##topic##_case),				\
		{}									\
	};										\
	static struct kunit_suite topic##_suite = {					\
		.name = "rpcrdma_" #topic,						\
		.test_cases = topic##_cases,						\
	};										\
	kunit_test_suite(topic##_suite)

DEFINE_SUITE(header);
DEFINE_SUITE(stock);
DEFINE_SUITE(private_data);
DEFINE_SUITE(call_plan);
DEFINE_SUITE(read_layout);
DEFINE_SUITE(compound);
DEFINE_SUITE(session);
DEFINE_SUITE(reply_plan);
DEFINE_SUITE(queue_plan);
DEFINE_SUITE(credits);
DEFINE_SUITE(pacing);
DEFINE_SUITE(path);
DEFINE_SUITE(states);
DEFINE_SUITE(xdr_buffer);
DEFINE_SUITE(list);
DEFINE_SUITE(lock);
DEFINE_SUITE(wait);
DEFINE_SUITE(work);
DEFINE_SUITE(pool);
DEFINE_SUITE(device);
DEFINE_SUITE(mapping);
DEFINE_SUITE(dma_buffer);
DEFINE_SUITE(memory_region);

/* KUnit starts the suites once this has returned. */
static int __init suites_init(void)
{
	int error = rpcrdma_devices_init();

	if (error)
		return error;
	error = shim_sync_init();
	if (error)
		rpcrdma_devices_exit();
	return error;
}

static void __exit suites_exit(void)
{
	shim_sync_exit();
	rpcrdma_devices_exit();
}

module_init(suites_init);
module_exit(suites_exit);

MODULE_DESCRIPTION("KUnit suites of the RPC-over-RDMA transport");
MODULE_LICENSE("GPL");
