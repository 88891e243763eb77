// SPDX-License-Identifier: GPL-2.0-only
// Buffers that stay mapped, on soft-RoCE.
#include "buffer.hpp"
#include "loopback.hpp"

namespace rpcrdma::test {
namespace {

constexpr u32 size = page_size + 1000;

void buffers_carry_one_message_after_another(Loopback &loopback)
{
	DmaBuffer outbox;
	DmaBuffer inbox;

	REQUIRE(outbox.init(loopback.client.buffers, size, SHIM_TO_DEVICE));
	REQUIRE(inbox.init(loopback.server.buffers, size, SHIM_FROM_DEVICE));
	EXPECT_EQ(outbox.bytes().size(), size);
	for (const u32 length : {size, 1U, 28U, page_size + 1}) {
		const u32 offset = length; // other bytes each time

		NOTE(length);
		fill(inbox.bytes(), poison);
		copy(outbox.bytes(), pattern(offset, size));

		Sge message[] = {outbox.give_to_device(length)};
		REQUIRE(loopback.server.post_receive(inbox.give_to_device(size)));
		REQUIRE(loopback.client.send(message) == SHIM_WC_SUCCESS);
		REQUIRE(loopback.server.complete() == SHIM_WC_SUCCESS);
		outbox.take_from_device(length);
		inbox.take_from_device(size);

		EXPECT_EQ(loopback.server.last_completion().length, length);
		EXPECT_BYTES(inbox.bytes().first(length), pattern(length, length));
		EXPECT(all_are(inbox.bytes().after(length), poison));
	}
}

// KASAN would see a registry that still knows the freed buffer.
void buffers_may_go_before_or_after_the_unmapping(Loopback &loopback)
{
	DmaRegistry &registry = loopback.client.buffers;
	DmaBuffer survivor;

	REQUIRE(survivor.init(registry, size, SHIM_TO_DEVICE));
	copy(survivor.bytes(), pattern(0, size));

	Result<Owned<DmaBuffer>> freed = make<DmaBuffer>();
	REQUIRE(freed && (*freed)->init(registry, size, SHIM_FROM_DEVICE));
	(*freed).reset();

	registry.unmap_all();
	registry.unmap_all();
	EXPECT_BYTES(survivor.bytes(), pattern(0, size));
}

void failed_allocation_leaves_an_empty_buffer(Loopback &loopback)
{
	DmaBuffer buffer;

	EXPECT_ERROR(buffer.init(loopback.client.buffers, 1024 * MiB, SHIM_TO_DEVICE),
		     Errno::no_memory);
	EXPECT(buffer.bytes().empty());
}

} // namespace

extern "C" constinit const shim_kunit_case rpcrdma_kunit_dma_buffer[] = {
	CASE(buffers_carry_one_message_after_another),
	CASE(buffers_may_go_before_or_after_the_unmapping),
	CASE(failed_allocation_leaves_an_empty_buffer),
	{},
};

} // namespace rpcrdma::test
