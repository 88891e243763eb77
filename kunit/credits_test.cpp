// SPDX-License-Identifier: GPL-2.0-only
// The requester's credits (RFC 8166 sections 3.3.1 and 3.3.3).
#include "expect.hpp"
#include <rpcrdma/proto/credits.hpp>

namespace rpcrdma::test {
namespace {

// Sends Calls while it may, and says how many.
u32 send_all(CreditWindow &window)
{
	u32 sent = 0;

	for (; window.is_open() && sent < 1000; sent++)
		window.take();
	return sent;
}

void one_call_until_the_first_grant(CreditWindow &window)
{
	EXPECT_EQ(send_all(window), 1);
	window.give_back();
	EXPECT_EQ(send_all(window), 1);
}

void outstanding_calls_reach_the_grant_and_no_more(CreditWindow &window)
{
	window.take();
	window.give_back();
	window.resize(64);
	EXPECT_EQ(send_all(window), 64);
	EXPECT_EQ(window.in_use(), 64);

	window.give_back();
	window.give_back();
	EXPECT_EQ(send_all(window), 2);

	window.resize(70);
	EXPECT_EQ(window.size(), 70);
	EXPECT_EQ(send_all(window), 6);
}

void lowered_grant_waits_for_replies(CreditWindow &window)
{
	window.resize(8);
	EXPECT_EQ(send_all(window), 8);
	window.resize(3);
	for (u32 outstanding = 8; outstanding >= 3; outstanding--) {
		EXPECT(!window.is_open());
		window.give_back();
	}
	EXPECT_EQ(send_all(window), 1);
}

void grant_is_used_up_to_the_request()
{
	for (const u32 grant : {1U, 127U, 128U})
		EXPECT_EQ(CreditWindow::usable(Credits(grant), Credits(128)), grant);
	for (const u32 grant : {129U, 1U << 28, 1U << 31, ~0U})
		EXPECT_EQ(CreditWindow::usable(Credits(grant), Credits(128)), 128);
}

void grant_of_zero_does_not_stop_the_requester()
{
	EXPECT_EQ(CreditWindow::usable(Credits(0), Credits(128)), 1);
}

} // namespace

extern "C" constinit const shim_kunit_case rpcrdma_kunit_credits[] = {
	CASE(one_call_until_the_first_grant),
	CASE(outstanding_calls_reach_the_grant_and_no_more),
	CASE(lowered_grant_waits_for_replies),
	CASE(grant_is_used_up_to_the_request),
	CASE(grant_of_zero_does_not_stop_the_requester),
	{},
};

} // namespace rpcrdma::test
