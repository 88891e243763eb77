// SPDX-License-Identifier: GPL-2.0-only
// Which COMPOUNDs have a WRITE that starts within a page. Pages have 256 bytes here.
#include "wire.hpp"
#include <initializer_list>
#include <rpcrdma/proto/compound.hpp>

namespace rpcrdma::test {
namespace {

constexpr u32 page = 256;
constexpr u32 op_getattr = 9;
constexpr u32 op_open = 18;
constexpr u32 op_putfh = 22;
constexpr u32 op_write = 38;
constexpr u32 op_layoutcommit = 49;
constexpr u32 op_sequence = 53;
constexpr u32 op_setxattr = 73;
// From the number of a WRITE to its data.
constexpr u32 write_arguments = 36;

class Compound {
public:
	// With AUTH_SYS, or with RPCSEC_GSS and its service. SEQUENCE and PUTFH come first.
	void start(u32 further_operations, u32 gss_service = 0)
	{
		wire.clear().words(some_xid, rpc_call, 2, 100003, 4, 1);
		if (gss_service == 0)
			wire.words(1, 20, 0, 0, 0, 0, 0).words(0, 0);
		else
			wire.words(6, 24, 1, 0, 7, gss_service, 4, 99).words(6, 8, 1, 2);
		if (gss_service >= 2)
			wire.words(4000, 7);
		wire.words(3, 0x61626300, 1, 2 + further_operations);
		wire.words(op_sequence, 1, 2, 3, 4, 5, 6, 7, 0).words(op_putfh, 6, 1, 2);
	}

	// Returns where the data starts.
	u32 write(u32 length)
	{
		const u32 data = wire.words(op_write, 1, 2, 3, 4, 0, 0, 2, length).length();

		wire.append(pattern(0, padded(length)));
		return data;
	}

	// The length of an opaque, and 80 bytes that hold the likeness of a WRITE.
	void decoy()
	{
		wire.words(80).words(op_write, 1, 2, 3, 4, 0, 0, 2, 44).append(pattern(0, 44));
	}

	u32 length() const { return wire.length(); }
	u32 word_at(u32 offset) const { return XdrReader(wire.bytes().after(offset)).word(); }
	bool is_refused(u32 head) const { return has_write_off_a_page(*this, head, page); }

	Wire wire;
};

void write_must_start_in_the_head_or_on_a_page(Compound &call)
{
	for (const u32 gss_service : {0, 1, 2}) {
		NOTE(gss_service);
		call.start(2, gss_service);
		const u32 data = call.write(1001);

		call.wire.words(op_getattr, 1, 0x18);
		EXPECT(!call.is_refused(data));
		EXPECT(!call.is_refused(data + 8));
		EXPECT(call.is_refused(data - 4));
	}
}

void second_write_is_found_behind_any_length(Compound &call)
{
	for (u32 first = 1; first <= 2 * page; first++) {
		NOTE(first);
		call.start(2);
		const u32 head = call.write(first);

		call.write(5);
		EXPECT_EQ(call.is_refused(head), (padded(first) + write_arguments) % page != 0);
	}
}

void empty_or_truncated_write_stores_nothing(Compound &call)
{
	call.start(2);
	const u32 head = call.write(8);

	call.wire.words(op_write, 1, 2, 3, 4, 0, 0, 2, 0);
	EXPECT(!call.is_refused(head));

	call.start(2);
	call.write(8);
	call.wire.words(op_write, 1, 2, 3, 4, 0, 0, 2, 5, 0);
	EXPECT(!call.is_refused(head));
}

void data_that_looks_like_a_write_is_stepped_over(Compound &call)
{
	call.start(4);
	const u32 head = call.wire.words(op_write, 1, 2, 3, 4, 0, 0, 2).length() + 4;

	call.decoy();
	call.wire.words(op_setxattr, 0, 1, 0x61000000);
	call.decoy();
	call.wire.words(op_layoutcommit, 0, 0, 0, 9, 0, 1, 2, 3, 4)
		.words(1, 0, 9)
		.words(0)
		.words(3);
	call.decoy();
	call.wire.words(op_getattr, 1, 0x18);
	EXPECT(!call.is_refused(head));
}

void write_is_found_behind_an_unknown_operation(Compound &call)
{
	call.start(2);
	call.wire.words(op_open, 0, 2, 0, 1, 2, 1, 0x61000000, 0, 4);

	const u32 data = call.write(100);
	EXPECT(!call.is_refused(data));
	EXPECT(call.is_refused(data - 8));
}

void ciphertext_is_not_searched(Compound &call)
{
	call.start(1, 3);
	EXPECT(!call.is_refused(call.write(100) - 4));
}

} // namespace

extern "C" constinit const shim_kunit_case rpcrdma_kunit_compound[] = {
	CASE(write_must_start_in_the_head_or_on_a_page),
	CASE(second_write_is_found_behind_any_length),
	CASE(empty_or_truncated_write_stores_nothing),
	CASE(data_that_looks_like_a_write_is_stepped_over),
	CASE(write_is_found_behind_an_unknown_operation),
	CASE(ciphertext_is_not_searched),
	{},
};

} // namespace rpcrdma::test
