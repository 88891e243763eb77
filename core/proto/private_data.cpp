// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/proto/private_data.hpp>
#include <rpcrdma/proto/xdr.hpp>

namespace rpcrdma {
namespace {

constexpr u32 format_identifier = 0xf6ab0e18;
constexpr u32 format_version = 1;
constexpr u32 remote_invalidation_flag = 1;

constexpr u32 encode_size(u32 size)
{
	return min(size / min_inline_size - 1, 0xffU);
}

constexpr u32 decode_size(u32 field)
{
	return ((field & 0xff) + 1) * min_inline_size;
}

constexpr u32 as_announced(u32 size)
{
	return decode_size(encode_size(size));
}

} // namespace

std::optional<PrivateData> PrivateData::decode(ConstBytes bytes)
{
	for (; bytes.size() >= wire_size; bytes = bytes.after(1)) {
		XdrReader reader(bytes);
		const u32 identifier = reader.word();
		const u32 fields = reader.word();

		if (identifier == format_identifier && fields >> 24 == format_version)
			return PrivateData{decode_size(fields >> 8), decode_size(fields),
					   (fields >> 16 & remote_invalidation_flag) != 0};
	}
	return std::nullopt;
}

void PrivateData::encode(Bytes bytes) const
{
	const u32 flags = remote_invalidation ? remote_invalidation_flag : 0;
	XdrWriter writer(bytes);

	writer.word(format_identifier);
	writer.word(format_version << 24 | flags << 16 | encode_size(send_size) << 8 |
		    encode_size(receive_size));
}

// The in-tree client decides on chunks by the smaller of its exact Receive size and our send size.
// Its own announcement is rounded down and is all that we may rely on, so it must hear that from
// us.
PrivateData PrivateData::in_answer_to(const std::optional<PrivateData> &client) const
{
	return {min(send_size, client.value_or(PrivateData{}).receive_size), receive_size,
		remote_invalidation};
}

Agreement negotiate(const PrivateData &ours, const std::optional<PrivateData> &theirs)
{
	const PrivateData peer = theirs.value_or(PrivateData{});

	return {
		.send_threshold = min(as_announced(ours.send_size), peer.receive_size),
		.receive_threshold = min(as_announced(ours.receive_size), peer.send_size),
		.remote_invalidation = ours.remote_invalidation && peer.remote_invalidation,
		.peer_announced = theirs.has_value(),
	};
}

} // namespace rpcrdma
