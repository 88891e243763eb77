// SPDX-License-Identifier: GPL-2.0-only
// Connection private data, against RFC 8797.
#include "wire.hpp"
#include <rpcrdma/proto/private_data.hpp>

namespace rpcrdma::test {
namespace {

constexpr u32 magic = 0xf6ab0e18;

constexpr u32 fields(u32 version, u32 flags, u32 send_size, u32 receive_size)
{
	return version << 24 | flags << 16 | send_size << 8 | receive_size;
}

void expect_encoding(const PrivateData &data, u32 expected_fields)
{
	const Buffer buffer(8);
	Wire expected;

	data.encode(buffer.bytes());
	EXPECT_BYTES(buffer.bytes(), expected.words(magic, expected_fields).bytes());
}

// Section 4.2: a field holds the size in KiB, less one.
void every_size_in_both_directions(Wire &wire)
{
	for (u32 field = 0; field <= 255; field++) {
		const PrivateData data = {(field + 1) * 1024, (256 - field) * 1024, field % 2 == 1};
		const u32 word = fields(1, field % 2, field, 255 - field);

		NOTE(field);
		expect_encoding(data, word);
		EXPECT(PrivateData::decode(wire.clear().words(magic, word).received()) == data);
	}
}

void sizes_are_never_overstated()
{
	expect_encoding({2047, 4097, false}, fields(1, 0, 0, 3));
	expect_encoding({257 * KiB, MiB, false}, fields(1, 0, 255, 255));
}

void reserved_bits_are_ignored(Wire &wire)
{
	for (u32 flags = 0; flags <= 255; flags++) {
		NOTE(flags);
		wire.clear().words(magic, fields(1, flags, 3, 7));
		EXPECT(PrivateData::decode(wire.received()) ==
		       PrivateData{4096, 8192, flags % 2 == 1});
	}
}

void found_at_any_offset_unless_cut_short(Wire &wire)
{
	for (u32 offset = 0; offset <= 48; offset++) {
		NOTE(offset);
		wire.clear().append(pattern(0, offset)).words(magic, fields(1, 1, 1, 2));
		EXPECT(PrivateData::decode(wire.received()) == PrivateData{2048, 3072, true});
		for (u32 length = offset; length < wire.length(); length++)
			EXPECT(!PrivateData::decode(wire.received(length)));
	}
	EXPECT(!PrivateData::decode({}));
}

void other_identifiers_and_versions_are_not_ours(Wire &wire)
{
	for (u32 bit = 0; bit < 32; bit++) {
		NOTE(bit);
		wire.clear().words(magic ^ 1U << bit, fields(1, 1, 3, 3));
		EXPECT(!PrivateData::decode(wire.received()));
	}
	for (u32 version = 0; version <= 255; version++) {
		NOTE(version);
		wire.clear().words(magic, fields(version, 1, 3, 3));
		EXPECT_EQ(PrivateData::decode(wire.received()).has_value(), version == 1);
	}
}

void search_goes_on_after_a_false_match(Wire &wire)
{
	wire.words(magic, magic, fields(1, 0, 7, 15));
	EXPECT(PrivateData::decode(wire.received()) == PrivateData{8192, 16384, false});
}

void threshold_is_the_smaller_of_sender_and_receiver()
{
	const Agreement peer_limits =
		negotiate({8192, 16384, false}, PrivateData{2048, 4096, false});
	const Agreement we_limit = negotiate({2048, 4096, false}, PrivateData{8192, 16384, false});

	EXPECT_EQ(peer_limits.send_threshold, 4096);
	EXPECT_EQ(peer_limits.receive_threshold, 2048);
	EXPECT_EQ(we_limit.send_threshold, 2048);
	EXPECT_EQ(we_limit.receive_threshold, 4096);
	EXPECT(peer_limits.peer_announced && we_limit.peer_announced);
}

// The peer knows only the rounded sizes, and both ends must reach the same thresholds.
void thresholds_use_what_was_announced()
{
	const Agreement agreement = negotiate({3000, 5000, false}, PrivateData{8192, 8192, false});

	EXPECT_EQ(agreement.send_threshold, 2048);
	EXPECT_EQ(agreement.receive_threshold, 4096);
}

void remote_invalidation_needs_both_ends()
{
	for (u32 ends = 0; ends < 4; ends++) {
		const PrivateData ours = {1024, 1024, (ends & 1) != 0};
		const PrivateData theirs = {1024, 1024, (ends & 2) != 0};

		EXPECT_EQ(negotiate(ours, theirs).remote_invalidation, ends == 3);
	}
}

void silent_peer_gets_the_defaults()
{
	const Agreement agreement = negotiate({8192, 8192, true}, std::nullopt);

	EXPECT_EQ(agreement.send_threshold, 1024);
	EXPECT_EQ(agreement.receive_threshold, 1024);
	EXPECT(!agreement.remote_invalidation && !agreement.peer_announced);
}

void server_announces_no_more_than_the_client_can_receive()
{
	const PrivateData ours = {8192, 8192, true};

	EXPECT(ours.in_answer_to(PrivateData{4096, 3072}) == PrivateData{3072, 8192, true});
	EXPECT(ours.in_answer_to(PrivateData{1024, 65536}) == ours);
	EXPECT(ours.in_answer_to(std::nullopt) == PrivateData{1024, 8192, true});
}

} // namespace

extern "C" constinit const shim_kunit_case rpcrdma_kunit_private_data[] = {
	CASE(every_size_in_both_directions),
	CASE(sizes_are_never_overstated),
	CASE(reserved_bits_are_ignored),
	CASE(found_at_any_offset_unless_cut_short),
	CASE(other_identifiers_and_versions_are_not_ours),
	CASE(search_goes_on_after_a_false_match),
	CASE(threshold_is_the_smaller_of_sender_and_receiver),
	CASE(thresholds_use_what_was_announced),
	CASE(remote_invalidation_needs_both_ends),
	CASE(silent_peer_gets_the_defaults),
	CASE(server_announces_no_more_than_the_client_can_receive),
	{},
};

} // namespace rpcrdma::test
