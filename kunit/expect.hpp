// SPDX-License-Identifier: GPL-2.0-only
// Cases and their expectations. Only the thread that runs a case may state an expectation.
#pragma once

#include "shim.h"
#include <rpcrdma/kernel/memory.hpp>

namespace rpcrdma::test {

bool expect(bool holds, const char *text, const char *file, u32 line);
void expect_numbers(u64 actual, u64 expected, const char *text, const char *file, u32 line);
void expect_bytes(ConstBytes actual, ConstBytes expected, const char *text, const char *file,
		  u32 line);
void note(const char *label, u64 value);

template <class Actual, class Expected>
void expect_equal(Actual actual, Expected expected, const char *text, const char *file, u32 line)
{
	expect_numbers(u64(actual), u64(expected), text, file, line);
}

#define EXPECT(...) expect(bool(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define EXPECT_EQ(actual, expected) \
	expect_equal(actual, expected, #actual " == " #expected, __FILE__, __LINE__)
#define EXPECT_BYTES(actual, expected) \
	expect_bytes(actual, expected, #actual " == " #expected, __FILE__, __LINE__)
#define EXPECT_ERROR(result, expected) \
	expect_equal(to_errno(result), expected, #result " to be " #expected, __FILE__, __LINE__)

// Leaves the function if the condition does not hold.
#define REQUIRE(...)                                                     \
	do {                                                             \
		if (!(__VA_ARGS__)) {                                    \
			expect(false, #__VA_ARGS__, __FILE__, __LINE__); \
			return;                                          \
		}                                                        \
		expect(true, #__VA_ARGS__, __FILE__, __LINE__);          \
	} while (false)

// Later failures of the case show the variable's value, to tell where a sweep was.
#define NOTE(variable) note(#variable, u64(variable))

inline void run_case(void (*test)())
{
	test();
}

// A case may take a fixture, which lives on the heap: stacks are small and hold no work items.
template <class Fixture>
void run_case(void (*test)(Fixture &))
{
	auto *fixture = new (shim_kunit_alloc(sizeof(Fixture))) Fixture;
	bool ready = true;

	if constexpr (requires { fixture->set_up(); }) {
		const Result<> set_up = fixture->set_up();

		ready = bool(set_up);
		if (!ready)
			EXPECT_EQ(to_errno(set_up), 0);
	}
	if (ready)
		test(*fixture);
	unmake(fixture);
}

#define CASE(function) {#function, [] { run_case(function); }}

} // namespace rpcrdma::test
