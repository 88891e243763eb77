// SPDX-License-Identifier: GPL-2.0-only
// When a path is trusted again, how long a drain lasts, and which Calls may take any path.
#include <initializer_list>
#include <rpcrdma/proto/harmless.hpp>

#include "../xprtrdma/paths/drain.hpp"
#include "../xprtrdma/paths/path.hpp"
#include "expect.hpp"

namespace rpcrdma::test {
namespace {

class Link {
public:
	// Returns for how many seconds the path is then not trusted.
	u32 fail_and_return(Cause cause = Cause::path_silent)
	{
		u32 waited = 0;

		health.on_failure(clock, {cause});
		clock = clock + seconds(5);
		health.on_handshake(clock);
		for (; !health.is_trusted(clock); waited++)
			clock = clock + seconds(1);
		return waited;
	}

	client::PathHealth health;
	Instant clock{0xffffff00};
};

void each_relapse_but_the_first_doubles_the_probation(Link &link)
{
	for (const u32 probation : {10, 10, 20, 40, 80, 160, 300, 300})
		EXPECT_EQ(link.fail_and_return(), probation);
	link.clock = link.clock + seconds(60);
	EXPECT_EQ(link.fail_and_return(), 10);
}

void refusals_bring_no_probation(Link &link)
{
	EXPECT_EQ(link.fail_and_return(Cause::rejected), 0);
	link.health.on_failure(link.clock, {Cause::path_silent});
	EXPECT_EQ(link.fail_and_return(Cause::rejected), 10);
}

void drain_lasts_while_replies_come_and_then_rests_ever_longer()
{
	client::Drain drain;
	Instant clock{1000};

	for (const u32 rest : {5, 10, 20}) {
		drain.start(clock, 3);
		drain.await_replies(clock = clock + milliseconds(900), 2);
		drain.await_replies(clock = clock + milliseconds(900), 2);
		EXPECT(drain.is_under_way());
		drain.await_replies(clock = clock + milliseconds(100), 2);
		EXPECT(!drain.is_under_way());
		clock = clock + seconds(rest);
		EXPECT(drain.is_resting(clock - milliseconds(1)) && !drain.is_resting(clock));
	}
}

// The numbers are those of RFC 1094, RFC 1813 and enum NFSPROC4_CLNT_*.
void only_calls_that_change_nothing_are_harmless()
{
	for (u32 index = 0; index <= 21; index++) {
		NOTE(index);
		EXPECT_EQ(is_harmless({nfs::program, 3, index}),
			  index != 2 && (index < 7 || index > 15));
	}
	for (const u32 index : {2, 8, 9, 10, 11, 12, 13, 14, 15})
		EXPECT(!is_harmless({nfs::program, 2, index}));
	// WRITE, OPEN, CLOSE, SETATTR, REMOVE, RENAME, LINK, SYMLINK and CREATE
	for (const u32 index : {2, 4, 8, 9, 21, 22, 23, 24, 25, 64})
		EXPECT(!is_harmless({nfs::program, 4, index}));
	EXPECT(is_harmless({nfs::program, 4, 1}) && is_harmless({nfs::program, 4, 18}));
	EXPECT(!is_harmless({nfs::acl_program, 3, 0}) && !is_harmless({nfs::program, 5, 0}));
}

} // namespace

extern "C" constinit const shim_kunit_case rpcrdma_kunit_path[] = {
	CASE(each_relapse_but_the_first_doubles_the_probation),
	CASE(refusals_bring_no_probation),
	CASE(drain_lasts_while_replies_come_and_then_rests_ever_longer),
	CASE(only_calls_that_change_nothing_are_harmless),
	{},
};

} // namespace rpcrdma::test
