// SPDX-License-Identifier: GPL-2.0-only
// The header codec, against RFC 8166 sections 4.1 to 4.6.
#include "wire.hpp"

namespace rpcrdma::test {
namespace {

enum class Outcome : u8 { accepted, dropped, bad_version, bad_chunk };

// The bits of a combination of chunks.
constexpr u32 with_reads = 1;
constexpr u32 with_writes = 2;
constexpr u32 with_reply = 4;
constexpr u32 combinations = 8;

constexpr u32 hostile_counts[] = {1U << 28, (1U << 28) + 1, 1U << 31, ~0U};

Outcome outcome_of(ConstBytes message)
{
	const Result<Header, Rejection> result = decode_header(message);

	if (result)
		return Outcome::accepted;
	if (!result.error().answer)
		return Outcome::dropped;
	EXPECT_EQ(result.error().xid, some_xid);
	return result.error().answer == ErrorCode::version ? Outcome::bad_version
							   : Outcome::bad_chunk;
}

Outcome outcome(Wire &wire)
{
	return outcome_of(wire.received());
}

void spell_header(Wire &wire, u32 procedure, u32 chunks)
{
	wire.start(procedure);
	if (chunks & with_reads)
		wire.read(8, some_segment(1, 100)).read(8, some_segment(2, 201));
	wire.end();
	if (chunks & with_writes) {
		wire.chunk(2).segment(some_segment(3, 300)).segment(some_segment(4, 401));
		wire.chunk(1).segment(some_segment(5, 500));
	}
	wire.end();
	if (chunks & with_reply)
		wire.chunk(2).segment(some_segment(6, 600)).segment(some_segment(7, 700));
	else
		wire.end();
}

void expect_spelled_reads(ReadList reads)
{
	REQUIRE(reads.size() == 2);
	const ReadSegment first = reads.pop();
	const ReadSegment second = reads.pop();

	EXPECT(first.position == 8 && first.segment == some_segment(1, 100));
	EXPECT(second.position == 8 && second.segment == some_segment(2, 201));
}

void expect_two_segments(WriteChunk chunk, Segment first, Segment second)
{
	EXPECT_EQ(chunk.length(), first.length + second.length);
	REQUIRE(chunk.segments.size() == 2);
	EXPECT(chunk.segments.pop() == first);
	EXPECT(chunk.segments.pop() == second);
}

void expect_spelled_writes(WriteList writes)
{
	REQUIRE(writes.size() == 2);
	expect_two_segments(writes.pop(), some_segment(3, 300), some_segment(4, 401));

	WriteChunk second = writes.pop();
	REQUIRE(second.segments.size() == 1);
	EXPECT(second.segments.pop() == some_segment(5, 500));
}

void expect_spelled(const Header &header, u32 procedure, u32 chunks)
{
	EXPECT_EQ(header.xid, some_xid);
	EXPECT_EQ(header.credits, some_credits);
	EXPECT_EQ(header.procedure, procedure);
	EXPECT_EQ(header.has_chunks(), chunks != 0);
	EXPECT_EQ(!header.reads.empty(), (chunks & with_reads) != 0);
	EXPECT_EQ(!header.writes.empty(), (chunks & with_writes) != 0);
	EXPECT_EQ(header.reply.has_value(), (chunks & with_reply) != 0);
	if (chunks & with_reads)
		expect_spelled_reads(header.reads);
	if (chunks & with_writes)
		expect_spelled_writes(header.writes);
	if (header.reply)
		expect_two_segments(*header.reply, some_segment(6, 600), some_segment(7, 700));
}

void expect_truncations_refused(Wire &wire)
{
	EXPECT_EQ(outcome(wire), Outcome::accepted);
	for (u32 length = 0; length < wire.length(); length++) {
		NOTE(length);
		EXPECT_EQ(outcome_of(wire.received(length)),
			  length < 28 ? Outcome::dropped : Outcome::bad_chunk);
	}
}

void rdma_msg_with_every_combination_of_chunks(Wire &wire)
{
	for (u32 chunks = 0; chunks < combinations; chunks++) {
		NOTE(chunks);
		spell_header(wire, rdma_msg, chunks);
		const u32 header_length = wire.length();
		const Header header = wire.rpc(rpc_call).append(pattern(0, 40)).header();

		expect_spelled(header, rdma_msg, chunks);
		EXPECT_BYTES(header.payload, wire.bytes().after(header_length));
	}
}

void rdma_nomsg_with_every_combination_of_chunks(Wire &wire)
{
	for (u32 chunks = 1; chunks < combinations; chunks++) {
		NOTE(chunks);
		spell_header(wire, rdma_nomsg, chunks);
		const Header header = wire.header();

		expect_spelled(header, rdma_nomsg, chunks);
		EXPECT(header.payload.empty());
	}
}

void every_truncation_of_rdma_msg(Wire &wire)
{
	for (u32 chunks = 0; chunks < combinations; chunks++) {
		NOTE(chunks);
		spell_header(wire, rdma_msg, chunks);
		expect_truncations_refused(wire.rpc(rpc_call));
	}
}

void every_truncation_of_rdma_nomsg(Wire &wire)
{
	for (u32 chunks = 1; chunks < combinations; chunks++) {
		NOTE(chunks);
		spell_header(wire, rdma_nomsg, chunks);
		expect_truncations_refused(wire);
	}
}

void every_truncation_of_rdma_error(Wire &wire)
{
	for (const u32 code : {err_vers, err_chunk}) {
		NOTE(code);
		wire.start(rdma_error).words(code);
		if (code == err_vers)
			wire.words(2, 3);

		const Header header = wire.header();
		EXPECT_EQ(header.procedure, rdma_error);
		EXPECT_EQ(header.xid, some_xid);
		for (u32 length = 0; length < wire.length(); length++) {
			NOTE(length);
			EXPECT_EQ(outcome_of(wire.received(length)), Outcome::dropped);
		}
	}
}

void lone_segment_in_either_list(Wire &wire)
{
	wire.start(rdma_msg).read(8, some_segment(1, 100)).end().end().end().rpc(rpc_call);
	Header header = wire.header();

	REQUIRE(header.reads.size() == 1 && header.writes.empty() && !header.reply);
	EXPECT(header.reads.front().position == 8);
	EXPECT(header.reads.front().segment == some_segment(1, 100));
	EXPECT_EQ(header.payload.size(), 8);
	expect_truncations_refused(wire);

	wire.start(rdma_msg).end().chunk(1).segment(some_segment(2, 200)).end().end().rpc(rpc_call);
	header = wire.header();
	REQUIRE(header.reads.empty() && header.writes.size() == 1 && !header.reply);
	EXPECT_EQ(header.writes.wire_size(), WriteChunk::wire_size(1));
	EXPECT(header.writes.front().segments.front() == some_segment(2, 200));
	EXPECT_EQ(header.payload.size(), 8);
	expect_truncations_refused(wire);
}

// It is no marker, no position, and not the number of segments.
void two_in_any_word_around_a_lone_segment(Wire &wire)
{
	for (u32 wrong = 0; wrong < 5; wrong++) {
		const auto word = [&](u32 index, u32 right) { return index == wrong ? 2 : right; };

		NOTE(wrong);
		wire.start(rdma_msg).words(word(0, 1), word(1, 8)).segment(some_segment(1, 100));
		wire.words(word(2, 0), word(3, 0), word(4, 0)).rpc(rpc_call);
		EXPECT_EQ(outcome(wire), Outcome::bad_chunk);
		wire.start(rdma_msg).words(word(0, 0), word(1, 1), word(2, 1));
		wire.segment(some_segment(2, 200)).words(word(3, 0), word(4, 0)).rpc(rpc_call);
		EXPECT_EQ(outcome(wire), Outcome::bad_chunk);
	}
}

void chunks_without_segments_are_legal(Wire &wire)
{
	Header header = wire.start(rdma_msg).end().chunk(0).end().chunk(0).rpc(rpc_call).header();

	REQUIRE(header.writes.size() == 1);
	EXPECT(header.writes.pop().segments.empty());
	EXPECT(header.reply && header.reply->segments.empty());
	EXPECT_EQ(header.payload.size(), 8);
}

// In 32 bits, 2^28 segments take 0 bytes and 2^28 + 1 take 16: both messages would parse.
void hostile_segment_counts(Wire &wire)
{
	for (const u32 count : hostile_counts) {
		for (u32 present = 0; present <= 1; present++) {
			NOTE(count);
			NOTE(present);
			wire.start(rdma_msg).end().chunk(count).append(pattern(0, 16 * present));
			EXPECT_EQ(outcome(wire.end().end().rpc(rpc_call)), Outcome::bad_chunk);

			wire.start(rdma_msg).end().end().chunk(count);
			wire.append(pattern(0, 16 * present));
			EXPECT_EQ(outcome(wire.rpc(rpc_call)), Outcome::bad_chunk);
		}
	}
}

void chunk_length_does_not_wrap(Wire &wire)
{
	wire.start(rdma_nomsg).end().end().chunk(2);
	const Header header =
		wire.segment(some_segment(1, ~0U)).segment(some_segment(2, 5)).header();

	EXPECT(header.reply && header.reply->length() == 0x100000004);
}

void list_markers_are_xdr_booleans(Wire &wire)
{
	for (const u32 marker : {2U, 1U << 28, ~0U}) {
		NOTE(marker);
		wire.start(rdma_msg).words(marker, 0, 0).rpc(rpc_call);
		EXPECT_EQ(outcome(wire), Outcome::bad_chunk);
		wire.start(rdma_msg).words(0, marker, 0).rpc(rpc_call);
		EXPECT_EQ(outcome(wire), Outcome::bad_chunk);
		wire.start(rdma_msg).words(0, 0, marker).rpc(rpc_call);
		EXPECT_EQ(outcome(wire), Outcome::bad_chunk);
		wire.start(rdma_msg).words(0, 0, marker, 0).rpc(rpc_call);
		EXPECT_EQ(outcome(wire), Outcome::bad_chunk);
	}
}

void read_position_is_a_multiple_of_four(Wire &wire)
{
	for (u32 position = 8; position <= 16; position++) {
		NOTE(position);
		wire.start(rdma_msg).read(8, some_segment(1, 4)).read(position, some_segment(2, 4));
		EXPECT_EQ(outcome(wire.end().end().end().rpc(rpc_call)),
			  position % 4 == 0 ? Outcome::accepted : Outcome::bad_chunk);
	}
}

// RFC 8267 section 6.4.2 asks for ERR_CHUNK beyond what a server supports.
void write_list_has_a_limit(Wire &wire)
{
	for (const u32 count : {max_chunks, max_chunks + 1}) {
		wire.start(rdma_msg).end();
		for (u32 id = 0; id < count; id++)
			wire.chunk(1).segment(some_segment(id, 4));
		EXPECT_EQ(outcome(wire.end().end().rpc(rpc_call)),
			  count == max_chunks ? Outcome::accepted : Outcome::bad_chunk);
	}
}

void unknown_version_gets_err_vers(Wire &wire)
{
	Output output;

	for (const u32 version : {0U, 2U, 0x01000000U, ~0U}) {
		NOTE(version);
		wire.clear().words(some_xid, version, some_credits, rdma_msg, 0, 0, 0);
		EXPECT_EQ(outcome_of(wire.received(27)), Outcome::dropped);
		EXPECT_EQ(outcome(wire), Outcome::bad_version);

		const Result<Header, Rejection> result =
			decode_header(wire.rpc(rpc_call).received());
		REQUIRE(!result);
		encode_error(output.restart(), result.error(), Credits(9));
		wire.clear().words(some_xid, version, 9, rdma_error, err_vers, 1, 1);
		EXPECT_BYTES(output.bytes(), wire.bytes());
	}
}

void unknown_procedure_and_rdma_msgp_get_err_chunk(Wire &wire)
{
	Output output;

	for (const u32 procedure : {rdma_msgp, 5U, 1U << 28, ~0U}) {
		NOTE(procedure);
		wire.start(procedure).end().end().end().rpc(rpc_call);

		const Result<Header, Rejection> result = decode_header(wire.received());
		REQUIRE(!result && result.error().answer);
		encode_error(output.restart(), result.error(), Credits(some_credits));
		EXPECT_BYTES(output.bytes(), wire.start(rdma_error).words(err_chunk).bytes());
	}
}

void rdma_nomsg_without_a_chunk_gets_err_chunk(Wire &wire)
{
	EXPECT_EQ(outcome(wire.start(rdma_nomsg).end().end().end()), Outcome::bad_chunk);
	EXPECT_EQ(outcome(wire.rpc(rpc_call)), Outcome::bad_chunk);
}

void differing_xids_get_err_chunk(Wire &wire)
{
	wire.start(rdma_msg).end().end().end().words(some_xid + 1, rpc_call);
	EXPECT_EQ(outcome(wire), Outcome::bad_chunk);
}

void rdma_done_is_dropped(Wire &wire)
{
	EXPECT_EQ(outcome(wire.start(rdma_done)), Outcome::dropped);
	EXPECT_EQ(outcome(wire.end().end().end().rpc(rpc_call)), Outcome::dropped);
}

void undecodable_rdma_error_is_dropped(Wire &wire)
{
	for (const u32 code : {0U, 3U, ~0U}) {
		NOTE(code);
		EXPECT_EQ(outcome(wire.start(rdma_error).words(code)), Outcome::dropped);
		EXPECT_EQ(outcome(wire.words(0, 0, 0, 0)), Outcome::dropped);
	}
}

// RFC 8167 section 5: only the inline RPC message tells a callback from a Reply.
void direction_comes_from_the_rpc_message(Wire &wire)
{
	for (u32 direction = 0; direction <= 2; direction++) {
		for (const u32 procedure : {rdma_msg, rdma_nomsg}) {
			spell_header(wire, procedure, with_reply);
			const Header header = wire.rpc(direction).header();
			const bool is_inline = procedure == rdma_msg;

			EXPECT_EQ(header.carries(Direction::call),
				  is_inline && direction == rpc_call);
			EXPECT_EQ(header.carries(Direction::reply),
				  is_inline && direction == rpc_reply);
		}
	}
}

void short_header_is_seven_words(Output &output)
{
	static constexpr u8 expected[28] = {1, 2, 3, 4, 0, 0, 0, 1, 0, 0, 5, 6};

	encode_short_header(output.restart(), Xid(0x01020304), Credits(0x0506));
	EXPECT_BYTES(output.bytes(), expected);
}

void encoding_stays_within_its_buffer()
{
	for (u32 size = 0; size <= 28; size++) {
		const Buffer buffer(32);
		XdrWriter writer(buffer.bytes().first(size));

		NOTE(size);
		encode_short_header(writer, Xid(some_xid), Credits(some_credits));
		EXPECT_EQ(writer.overflowed(), size < 28);
		EXPECT(all_are(buffer.bytes().after(size), poison));
	}
}

} // namespace

extern "C" constinit const shim_kunit_case rpcrdma_kunit_header[] = {
	CASE(rdma_msg_with_every_combination_of_chunks),
	CASE(rdma_nomsg_with_every_combination_of_chunks),
	CASE(every_truncation_of_rdma_msg),
	CASE(every_truncation_of_rdma_nomsg),
	CASE(every_truncation_of_rdma_error),
	CASE(lone_segment_in_either_list),
	CASE(two_in_any_word_around_a_lone_segment),
	CASE(chunks_without_segments_are_legal),
	CASE(hostile_segment_counts),
	CASE(chunk_length_does_not_wrap),
	CASE(list_markers_are_xdr_booleans),
	CASE(read_position_is_a_multiple_of_four),
	CASE(write_list_has_a_limit),
	CASE(unknown_version_gets_err_vers),
	CASE(unknown_procedure_and_rdma_msgp_get_err_chunk),
	CASE(rdma_nomsg_without_a_chunk_gets_err_chunk),
	CASE(differing_xids_get_err_chunk),
	CASE(rdma_done_is_dropped),
	CASE(undecodable_rdma_error_is_dropped),
	CASE(direction_comes_from_the_rpc_message),
	CASE(short_header_is_seven_words),
	CASE(encoding_stays_within_its_buffer),
	{},
};

} // namespace rpcrdma::test
