// SPDX-License-Identifier: GPL-2.0-only
// Which Replies come to say that the callback path is down, and that nothing else changes.
#include "wire.hpp"
#include <rpcrdma/proto/session.hpp>

namespace rpcrdma::test {
namespace {

struct ReplyFields {
	u32 reply_status = 0;
	u32 verifier_length = 0;
	u32 accept_status = 0;
	u32 results = 2;
	u32 operation = 53;
	u32 operation_status = 0;
	u32 status_flags = 0x40;
};

// It ends with the flags. A later operation has failed.
ConstBytes spell(Wire &wire, const ReplyFields &fields)
{
	wire.clear().words(some_xid, rpc_reply, fields.reply_status, 6, fields.verifier_length);
	wire.append(pattern(0, padded(fields.verifier_length % 400)));
	wire.words(fields.accept_status, 2, 3, 0x61626300, fields.results);
	wire.words(fields.operation, fields.operation_status, 1, 2, 3, 4, 5, 6, 7, 8);
	return wire.words(fields.status_flags).bytes();
}

// Whether it was reported. The result must be the second message then, and else the first.
bool is_reported(ConstBytes before, ConstBytes after)
{
	const Buffer memory(before.size());

	copy(memory.bytes(), before);

	const bool reported = report_callback_path_down(memory.bytes());
	EXPECT_BYTES(memory.bytes(), reported ? after : before);
	return reported;
}

bool is_reported(Wire &wire, ReplyFields fields)
{
	Wire expected;
	const ConstBytes before = spell(wire, fields);

	fields.status_flags |= 1;
	return is_reported(before, spell(expected, fields));
}

void only_the_flag_changes(Wire &wire)
{
	EXPECT(is_reported(wire, {}));
	EXPECT(is_reported(wire, {.verifier_length = 37}));
	EXPECT(is_reported(wire, {.status_flags = 0x41}));
}

void other_replies_stay_as_they_are(Wire &wire)
{
	EXPECT(!is_reported(wire, {.reply_status = 1}));
	EXPECT(!is_reported(wire, {.verifier_length = 0xffffffff}));
	EXPECT(!is_reported(wire, {.accept_status = 4}));
	EXPECT(!is_reported(wire, {.results = 0}));
	EXPECT(!is_reported(wire, {.operation = 41}));
	EXPECT(!is_reported(wire, {.operation_status = 10008}));
}

void truncated_reply_stays_as_it_is(Wire &wire)
{
	const ConstBytes whole = spell(wire, {});

	for (u32 length = 1; length < whole.size(); length++)
		EXPECT(!is_reported(whole.first(length), {}));
}

} // namespace

extern "C" constinit const shim_kunit_case rpcrdma_kunit_session[] = {
	CASE(only_the_flag_changes),
	CASE(other_replies_stay_as_they_are),
	CASE(truncated_reply_stays_as_it_is),
	{},
};

} // namespace rpcrdma::test
