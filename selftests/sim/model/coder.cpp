// SPDX-License-Identifier: GPL-2.0-only
// NFS's encoders and decoders, as far as they decide the layout of the buffers.
#include "rpc.hpp"
#include "verbs.hpp"

using namespace sim;

Coder::Coder(Exchange &exchange, bool is_plain) : xid(exchange.xid), exchange_(exchange)
{
	const Message &call = exchange.call;
	const Message &reply = exchange.reply;

	flags_.payload_wrapped = exchange.wrapped;
	flags_.send_pages_eligible = !call.items.empty() && (is_plain || !one_in(8));
	flags_.send_pages_transient = exchange.wrapped && !call.items.empty() && one_in(2);
	rpc.call_size = call.size() - (call.items.empty() ? 0 : call.items[0].length & ~3U) + 4;
	rpc.reply_size = reply.size() + (one_in(2) ? 0 : 4 * below(100));
	reply_head_ = u32(rpc.reply_size);

	// rpc_prepare_reply_pages(). Its estimate can be high, but NFS then has nothing after the
	// item.
	if (!reply.items.empty()) {
		const Item item = reply.items[0];

		reply_head_ = item.offset;
		head_slack_ = item.end() == reply.size() && one_in(2) ? 4 * below(40) : 0;
		rpc.reply_size = rpc.reply_size + head_slack_ + 4 - padded(item.length);
		reply_room_ = std::max(
			item.length,
			one_of({0U, pick_size(MiB), std::min(item.length + below(4), MiB)}));
	} else if (!is_plain && one_in(8)) {
		// An error where data was expected.
		rpc.reply_size += 4;
		reply_room_ = pick_size(MiB);
	}
	flags_.receive_pages_eligible = reply_room_ != 0 && !one_in(4);
	has_sparse_reply = reply_room_ != 0 && !flags_.receive_pages_eligible && one_in(2);
	if (has_sparse_reply)
		rpc.program = 100227; // NFSv3's GETACL
}

void Coder::underestimate()
{
	const u32 length = exchange_.reply.items.at(0).length;

	reply_room_ = (length - std::min(length, one_of({1U, 4U, 8U, below(length)}))) & ~3U;
	may_be_cut_ = true;
	if (one_in(2)) {
		exchange_.may_fail = true;
		return;
	}
	// For these the transport makes room itself.
	rpc.program = 100003;
	rpc.version = 4;
	rpc.procedure_index = length > 64 * KiB
				      ? LAYOUT_NFS4_GETACL
				      : one_of({LAYOUT_NFS4_GETXATTR, LAYOUT_NFS4_LISTXATTRS});
	flags_.receive_pages_eligible = false;
}

// nfsd_cache_key_cmp(): without a session, only the client's address tells a resend from a new
// Call.
void Coder::note_transmission(const rpc_xprt &xprt)
{
	if (!xprt.client)
		return;

	const ib_qp *now_on = xprt.arguments.network->queue_pair;
	const ib_qp *before = std::exchange(sent_on_, now_on);
	const bool is_harmless = rpc.program == 100003 &&
				 rpc.procedure_index == (rpc.version == 3 ? 6 : LAYOUT_NFS4_GETACL);

	if (!before)
		return;
	world.resends++;
	REQUIRE(before->destroyed, "%#x is sent again before its old connection is fenced", xid);
	REQUIRE(before->id->address == now_on->id->address || is_harmless ||
			(xprt.serve_callback && rpc.version == 4) ||
			now() + 1 * ms - before->destroyed_at >= world.shortest_hold,
		"%#x is sent again from another address", xid);
}

// xdr_write_pages(). gss_wrap_req_priv() makes new pages each time, and moves the tail there too.
void Coder::encode_call(shim_xdr &buffer, u8 *memory)
{
	const Message &call = exchange_.call;

	buffer = {.head = memory, .head_length = call.size()};
	if (!call.items.empty()) {
		const Item item = call.items[0];

		buffer.head_length = item.offset;
		buffer.tail = memory + item.offset + item.length % 4;
		buffer.tail_length = call.size() - item.offset - item.length;
		if (flags_.send_pages_transient) {
			shim_xdr tail{};

			call_pages_.clear();
			call_tail_.clear();
			call_tail_.attach(tail, 0, page_size);
			buffer.tail = tail.pages[0]->bytes;
		}
		call_pages_.attach(buffer, call_base_, item.length);
	}
	write_xdr(buffer, call.bytes);
}

// The estimate of the head may differ from one encoding to the next, as au_ralign does.
void Coder::encode(shim_request &request, u8 *call, u8 *reply)
{
	const u32 head = reply_head_ + (one_in(4) ? 0 : head_slack_);

	request = flags_;
	request.xid = xid;
	encode_call(request.send, call);
	request.receive = {.head = reply, .head_length = u32(rpc.reply_size)};
	if (reply_room_ != 0) {
		// xdr_inline_pages()
		request.receive = {.head = reply,
				   .tail = reply + head,
				   .head_length = head,
				   .tail_length = u32(rpc.reply_size) - head};
		reply_pages_.attach(request.receive, reply_base_, reply_room_, has_sparse_reply);
	}
	trace("encoded %#x: Call %u+%u+%u, room %u+%u+%u, Reply %u, wrapped %d", xid,
	      request.send.head_length, request.send.page_length, request.send.tail_length,
	      request.receive.head_length, reply_room_, request.receive.tail_length,
	      exchange_.reply.size(), exchange_.wrapped);
}

// xdr_realign_pages() shifts bytes but keeps their order, so the stream is what counts.
void Coder::decode(const shim_xdr &reply, u32 length)
{
	Bytes received = read_xdr(reply, length);

	if (exchange_.garbled)
		return;
	REQUIRE(length % 4 == 0, "rpc_decode_header() refuses a Reply of %u bytes", length);
	if (exchange_.pad_miscounted && length == exchange_.reply.size() + 4)
		received.resize(length - 4);
	exchange_.reply.check(received, may_be_cut_, "Reply");
}
