// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/proto/session.hpp>

namespace rpcrdma {

// RFC 5531 section 9, and RFC 8881 sections 16.2.2 and 18.46.2.
bool report_callback_path_down(Bytes reply)
{
	constexpr u32 success = 0; // MSG_ACCEPTED, SUCCESS and NFS4_OK
	constexpr u32 op_sequence = 53;
	constexpr u32 cb_path_down = 1;
	XdrReader reader(reply);
	const auto skip_words = [&](u64 count) { reader.take(count * word_size); };
	const auto skip_opaque = [&] {
		skip_words((u64(reader.word()) + word_size - 1) / word_size);
	};

	skip_words(2); // the XID and the direction
	if (reader.word() != success)
		return false;
	skip_words(1); // the verifier's flavour
	skip_opaque();
	if (reader.word() != success)
		return false;
	skip_words(1); // the status of the last operation
	skip_opaque(); // the tag
	if (reader.word() == 0 || reader.word() != op_sequence || reader.word() != success)
		return false;
	skip_words(8); // the session, the sequence number and three slots

	const u32 position = reply.size() - reader.rest().size();
	const u32 status_flags = reader.word();
	if (reader.overrun())
		return false;
	XdrWriter(reply.after(position)).word(status_flags | cb_path_down);
	return true;
}

} // namespace rpcrdma
