// SPDX-License-Identifier: GPL-2.0-only
// The responder's use of Write and Reply chunks (RFC 8166 sections 3.4.6, 4.3.2 and 4.3.3).
#include "wire.hpp"
#include <rpcrdma/proto/reply_plan.hpp>

namespace rpcrdma::test {
namespace {

constexpr u32 threshold = 1024;

class Responder {
public:
	// Plans a Reply to the Call, and encodes its header. Returns 0 or an errno.
	int answer(Span<const Range> items, u32 length);
	// The Reply must consist of the header that is spelled out, and of these parts.
	void expect_reply(Span<const Range> remainder) const;

	Wire call;
	Wire expected;
	ReplyPlan plan;

private:
	Output header_;
};

int Responder::answer(Span<const Range> items, u32 length)
{
	const Header header = call.header();
	const Result<ReplyPlan> planned = ReplyPlan::of(header, items, length, threshold);

	if (planned) {
		plan = *planned;
		plan.encode_header(header_.restart(), header, Credits(some_credits));
		EXPECT_EQ(reply_header_size(header), header_.bytes().size());
	}
	return to_errno(planned);
}

void Responder::expect_reply(Span<const Range> remainder) const
{
	Wire actual_bytes;
	Wire expected_bytes;

	EXPECT_BYTES(header_.bytes(), expected.bytes());
	plan.for_each_remainder(
		[&](Range part) { actual_bytes.append(pattern(part.offset, part.length)); });
	for (const Range &part : remainder)
		expected_bytes.append(pattern(part.offset, part.length));
	EXPECT_BYTES(actual_bytes.bytes(), expected_bytes.bytes());
	EXPECT_EQ(plan.remainder_length(), expected_bytes.length());
}

// A chunk of two segments, whose ids are id and id + 1.
Wire &chunk(Wire &wire, u32 id, u32 first, u32 second)
{
	return wire.chunk(2).segment(some_segment(id, first)).segment(some_segment(id + 1, second));
}

void without_chunks_all_is_inline_up_to_the_threshold(Responder &responder)
{
	static constexpr Range items[] = {{100, 501}};
	static constexpr Range everything[] = {{0, 996}};

	responder.call.start(rdma_msg).end().end().end().rpc(rpc_call);
	responder.expected.start(rdma_msg).end().end().end();
	REQUIRE(responder.answer(items, 996) == 0);
	responder.expect_reply(everything);
	EXPECT(!responder.plan.has_writes() && !responder.plan.is_long());
	EXPECT_EQ(responder.answer(items, 1000), Errno::too_large);
}

void read_list_is_not_echoed(Responder &responder)
{
	static constexpr Range everything[] = {{0, 996}};

	responder.call.start(rdma_msg).read(8, some_segment(1, 99)).end().end().end().rpc(rpc_call);
	responder.expected.start(rdma_msg).end().end().end();
	REQUIRE(responder.answer({}, 996) == 0);
	responder.expect_reply(everything);
}

void item_fills_segments_in_order_without_its_padding(Responder &responder)
{
	chunk(responder.call.start(rdma_msg).end(), 1, 9, 12).end().end().rpc(rpc_call);
	for (u32 length = 1; length <= 21; length++) {
		const u32 item_end = 40 + (length + 3) / 4 * 4;
		const u32 first = min(length, 9U);
		const Range items[] = {{40, length}};
		const Range remainder[] = {{0, 40}, {item_end, 16}};

		NOTE(length);
		chunk(responder.expected.start(rdma_msg).end(), 1, first, length - first)
			.end()
			.end();
		REQUIRE(responder.answer(items, item_end + 16) == 0);
		responder.expect_reply(remainder);
		EXPECT(responder.plan.has_writes() && !responder.plan.is_long());
		EXPECT(responder.plan.placed().size() == 1 &&
		       responder.plan.placed()[0] == items[0]);
	}
}

void item_larger_than_its_chunk_fails(Responder &responder)
{
	static constexpr Range items[] = {{40, 22}};

	chunk(responder.call.start(rdma_msg).end(), 1, 9, 12).end().end().rpc(rpc_call);
	EXPECT_EQ(responder.answer(items, 64), Errno::too_large);
}

void unused_chunk_is_echoed_with_zero_lengths(Responder &responder)
{
	static constexpr Range everything[] = {{0, 64}};

	chunk(responder.call.start(rdma_msg).end(), 1, 9, 12).end().end().rpc(rpc_call);
	chunk(responder.expected.start(rdma_msg).end(), 1, 0, 0).end().end();
	REQUIRE(responder.answer({}, 64) == 0);
	responder.expect_reply(everything);
	EXPECT(!responder.plan.has_writes());
}

// RFC 8267 section 6.4.1: the second result has an empty chunk, and the fourth has none.
void chunks_pair_with_results_in_order(Responder &responder)
{
	static constexpr Range items[] = {{40, 101}, {160, 30}, {200, 7}, {220, 50}};
	static constexpr Range remainder[] = {{0, 40}, {144, 56}, {208, 72}};

	chunk(responder.call.start(rdma_msg).end(), 1, 100, 100).chunk(0);
	chunk(responder.call, 3, 100, 100).end().end().rpc(rpc_call);
	chunk(responder.expected.start(rdma_msg).end(), 1, 100, 1).chunk(0);
	chunk(responder.expected, 3, 7, 0).end().end();
	REQUIRE(responder.answer(items, 280) == 0);
	responder.expect_reply(remainder);
}

void result_without_data_keeps_its_chunk(Responder &responder)
{
	static constexpr Range items[] = {{40, 0}, {60, 10}};
	static constexpr Range remainder[] = {{0, 60}};

	chunk(responder.call.start(rdma_msg).end(), 1, 100, 100);
	chunk(responder.call, 3, 100, 100).end().end().rpc(rpc_call);
	chunk(chunk(responder.expected.start(rdma_msg).end(), 1, 0, 0), 3, 10, 0).end().end();
	REQUIRE(responder.answer(items, 72) == 0);
	responder.expect_reply(remainder);
}

// A header that echoes a Reply chunk of two segments has 64 bytes.
void reply_chunk_is_used_only_above_the_threshold(Responder &responder)
{
	static constexpr Range longest_inline[] = {{0, 960}};
	static constexpr Range shortest_long[] = {{0, 964}};

	chunk(responder.call.start(rdma_msg).end().end(), 1, 501, 1499).rpc(rpc_call);

	chunk(responder.expected.start(rdma_msg).end().end(), 1, 0, 0);
	REQUIRE(responder.answer({}, 960) == 0);
	responder.expect_reply(longest_inline);
	EXPECT(!responder.plan.has_writes() && !responder.plan.is_long());

	chunk(responder.expected.start(rdma_nomsg).end().end(), 1, 501, 463);
	REQUIRE(responder.answer({}, 964) == 0);
	responder.expect_reply(shortest_long);
	EXPECT(responder.plan.has_writes() && responder.plan.is_long());
}

void reply_chunk_four_bytes_too_small_fails(Responder &responder)
{
	chunk(responder.call.start(rdma_msg).end().end(), 1, 501, 1499).rpc(rpc_call);
	EXPECT_EQ(responder.answer({}, 2000), 0);
	EXPECT_EQ(responder.answer({}, 2004), Errno::too_large);
}

void write_chunk_and_reply_chunk_together(Responder &responder)
{
	static constexpr Range items[] = {{1000, 3001}};
	static constexpr Range remainder[] = {{0, 1000}, {4004, 200}};

	chunk(responder.call.start(rdma_msg).end(), 1, 2000, 2000).end();
	chunk(responder.call, 3, 1100, 100).rpc(rpc_call);
	chunk(responder.expected.start(rdma_nomsg).end(), 1, 2000, 1001).end();
	chunk(responder.expected, 3, 1100, 100);
	REQUIRE(responder.answer(items, 4204) == 0);
	responder.expect_reply(remainder);
}

// 62 segments make a header of exactly 1024 bytes.
void echo_itself_must_fit_the_threshold(Responder &responder)
{
	for (const u32 count : {62U, 63U}) {
		responder.call.start(rdma_msg).end().end().chunk(count);
		for (u32 id = 0; id < count; id++)
			responder.call.segment(some_segment(id, 100));
		responder.call.rpc(rpc_call);
		EXPECT_EQ(responder.answer({}, 24), count == 62 ? 0 : int(Errno::too_large));
	}
}

void expect_walk(const Header &reply, Span<const Segment> targets, u32 longest_write)
{
	WriteWalk walk(reply);

	NOTE(longest_write);
	for (const Segment &target : targets) {
		for (u32 at = 0; at < target.length; at += longest_write) {
			REQUIRE(!walk.done());
			EXPECT(walk.target() ==
			       Segment{target.key, target.length - at, target.address + at});
			walk.advance(min(longest_write, target.length - at));
		}
	}
	EXPECT(walk.done());
}

void walk_visits_write_chunks_then_the_reply_chunk(Wire &wire)
{
	static constexpr Segment targets[] = {some_segment(1, 100), some_segment(2, 1),
					      some_segment(6, 33), some_segment(7, 50)};

	chunk(wire.start(rdma_nomsg).end(), 1, 100, 1).chunk(0);
	chunk(chunk(wire, 3, 0, 0), 5, 0, 33).end();
	const Header reply = chunk(wire, 7, 50, 0).header();

	for (const u32 longest_write : {1U, 32U, 100U})
		expect_walk(reply, targets, longest_write);
}

void walk_of_an_inline_reply_is_empty(Wire &wire)
{
	chunk(chunk(wire.start(rdma_msg).end(), 1, 0, 0).end(), 3, 0, 0).rpc(rpc_reply);
	expect_walk(wire.header(), {}, 1);
	EXPECT(WriteWalk().done());
}

// Zero for none.
u32 invalidated(Wire &call)
{
	return u32(key_to_invalidate(call.rpc(rpc_call).header()).value_or(RemoteKey{}));
}

// RFC 8797 section 4.1: the key must belong to this Call alone, which a pad segment's does not.
void first_key_in_use_is_invalidated(Wire &wire)
{
	EXPECT_EQ(invalidated(wire.start(rdma_msg).end().end().end()), 0);
	EXPECT_EQ(invalidated(wire.start(rdma_msg).end().chunk(0).end().chunk(0)), 0);

	chunk(wire.start(rdma_msg).end().end(), 5, 100, 4);
	EXPECT_EQ(invalidated(wire), some_segment(5, 0).key);

	chunk(chunk(wire.start(rdma_msg).end(), 3, 101, 4).end(), 5, 100, 4);
	EXPECT_EQ(invalidated(wire), some_segment(3, 0).key);

	wire.start(rdma_msg).read(8, some_segment(1, 0)).read(8, some_segment(2, 9)).end();
	EXPECT_EQ(invalidated(chunk(wire, 3, 101, 4).end().end()), some_segment(2, 0).key);
}

} // namespace

extern "C" constinit const shim_kunit_case rpcrdma_kunit_reply_plan[] = {
	CASE(without_chunks_all_is_inline_up_to_the_threshold),
	CASE(read_list_is_not_echoed),
	CASE(item_fills_segments_in_order_without_its_padding),
	CASE(item_larger_than_its_chunk_fails),
	CASE(unused_chunk_is_echoed_with_zero_lengths),
	CASE(chunks_pair_with_results_in_order),
	CASE(result_without_data_keeps_its_chunk),
	CASE(reply_chunk_is_used_only_above_the_threshold),
	CASE(reply_chunk_four_bytes_too_small_fails),
	CASE(write_chunk_and_reply_chunk_together),
	CASE(echo_itself_must_fit_the_threshold),
	CASE(walk_visits_write_chunks_then_the_reply_chunk),
	CASE(walk_of_an_inline_reply_is_empty),
	CASE(first_key_in_use_is_invalidated),
	{},
};

} // namespace rpcrdma::test
