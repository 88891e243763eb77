// SPDX-License-Identifier: GPL-2.0-only
// What other vendors' servers do that Linux's does not, by their sources.
#pragma once

#include "peer.hpp"

namespace sim {

struct Habits {
	enum class Pad : u8 {
		none,
		written,	 // as servers did before RFC 8797
		miscounted,	 // as the length modulo 4: Ganesha's xdr_io_data_encode()
		in_next_segment, // if it does not fit: illumos's rdma_setup_read_chunks()
	};

	bool announces = false;
	// FreeBSD's svc_rdma_do_reply() ignores a Write chunk if all of the Reply fits inline.
	bool prefers_inline = false;
	// Vitastor's xdr_bytes().
	bool omits_last_pad = false;
	// Vitastor's handle_recv().
	bool needs_one_write_segment = false;
	// libevpl's evpl_rpc2_send_reply() makes one RDMA Write of the buffers in a segment, and
	// Ganesha's xdr_rdma_svc_reply() sets aside a buffer for each segment.
	bool needs_short_segments = false;
	Pad pad = Pad::none;
};

Habits pick_habits();
// Fails unless a server with these habits can use the Call's chunks.
void check_offer(const Habits &habits, const Peer &peer, const Frame &call);
// Returns the echo of the chunk.
Chunk write_item(const Habits &habits, Peer &peer, const Chunk &chunk, const Message &reply,
		 Item item);

} // namespace sim
