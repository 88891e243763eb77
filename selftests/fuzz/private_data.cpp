// SPDX-License-Identifier: GPL-2.0-only
// What either end does with the private data of a handshake.
#include <rpcrdma/proto/private_data.hpp>

#include "require.hpp"

using namespace rpcrdma;

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	constexpr PrivateData ours = {8 * KiB, 5000, true};
	const std::optional<PrivateData> theirs = PrivateData::decode({data, u32(size)});
	const Agreement agreement = negotiate(ours, theirs);

	require(agreement.send_threshold >= min_inline_size &&
		agreement.send_threshold <= ours.send_size);
	require(agreement.receive_threshold >= min_inline_size &&
		agreement.receive_threshold <= ours.receive_size);
	if (!theirs) {
		require(!agreement.remote_invalidation &&
			agreement.send_threshold == min_inline_size);
		return 0;
	}

	u8 again[PrivateData::wire_size];
	theirs->encode(again);
	require(PrivateData::decode(again) == theirs);
	return 0;
}
