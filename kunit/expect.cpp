// SPDX-License-Identifier: GPL-2.0-only
#include "expect.hpp"

namespace rpcrdma::test {
namespace {

// A sweep that fails once tends to fail a thousand times.
constexpr u32 max_reports = 5;
constexpr u32 max_notes = 8;

struct Note {
	const char *label = nullptr;
	u64 value = 0;
};

constinit BoundedVector<Note, max_notes> notes;
constinit u32 expectations;
constinit u32 failures;

// Returns true if it has reported a failure.
bool record(bool holds, const char *text, const char *file, u32 line)
{
	expectations++;
	if (holds || ++failures > max_reports)
		return false;
	shim_kunit_fail(file, line, text);
	for (const Note &noted : notes)
		shim_kunit_show(noted.label, noted.value);
	return true;
}

} // namespace

bool expect(bool holds, const char *text, const char *file, u32 line)
{
	record(holds, text, file, line);
	return holds;
}

void expect_numbers(u64 actual, u64 expected, const char *text, const char *file, u32 line)
{
	if (record(actual == expected, text, file, line)) {
		shim_kunit_show("the left side", actual);
		shim_kunit_show("the right side", expected);
	}
}

void expect_bytes(ConstBytes actual, ConstBytes expected, const char *text, const char *file,
		  u32 line)
{
	const u32 common = min(actual.size(), expected.size());
	u32 same = 0;

	while (same < common && actual[same] == expected[same])
		same++;
	if (record(same == actual.size() && same == expected.size(), text, file, line)) {
		shim_kunit_show("the left length", actual.size());
		shim_kunit_show("the right length", expected.size());
		shim_kunit_show("the offset of the first difference", same);
	}
}

void note(const char *label, u64 value)
{
	for (Note &noted : notes) {
		if (noted.label == label) {
			noted.value = value;
			return;
		}
	}
	notes.push({label, value});
}

} // namespace rpcrdma::test

void rpcrdma_kunit_run(const shim_kunit_case *test_case)
{
	using namespace rpcrdma::test;

	notes.clear();
	expectations = failures = 0;
	test_case->run();
	expect(expectations != 0, "the case to check something", __FILE__, __LINE__);
}
