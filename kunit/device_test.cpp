// SPDX-License-Identifier: GPL-2.0-only
// One Device for an adapter, however many connections use it.
#include "loopback.hpp"

namespace rpcrdma::test {
namespace {

void connections_share_the_device_but_no_domain(Loopback &loopback)
{
	EXPECT(&loopback.client.domain.device() == &loopback.server.domain.device());
	EXPECT(loopback.client.domain.raw() != loopback.server.domain.raw());
}

void completion_vectors_take_turns(Loopback &loopback)
{
	Device &device = loopback.client.domain.device();
	const u32 vectors = min(device.limits().completion_vectors, shim_online_cpus());
	const u32 first = device.next_completion_vector();

	for (u32 turn = 1; turn <= 2 * vectors; turn++)
		EXPECT_EQ(device.next_completion_vector(), (first + turn) % vectors);
}

} // namespace

extern "C" constinit const shim_kunit_case rpcrdma_kunit_device[] = {
	CASE(connections_share_the_device_but_no_domain),
	CASE(completion_vectors_take_turns),
	{},
};

} // namespace rpcrdma::test
