// SPDX-License-Identifier: GPL-2.0-only
// A Call, from its arrival until its Reply is posted. It lives with its Receive buffer, so a
// message that has arrived needs no allocation to be remembered.
#pragma once

#include "read_chunks.hpp"
#include "spare_pages.hpp"
#include "write_chunks.hpp"

namespace rpcrdma::server {

// An RDMA_ERROR, and its reason for the record.
struct Refusal {
	Rejection rejection;
	Cause cause = Cause::none;
};

struct Request : rpcrdma_request, Receive {
	// Writable, since GSS decrypts in place.
	Bytes payload() const { return message().after(message().size() - header.payload.size()); }

	// The whole RPC message, once any Read chunks have been pulled.
	shim_xdr call() const
	{
		if (read_chunks)
			return read_chunks->call();

		shim_xdr whole{};
		whole.head = payload().data();
		whole.head_length = payload().size();
		return whole;
	}

	Refusal bad_chunk(Cause cause) const { return {Rejection::bad_chunk(header.xid), cause}; }

	void note_item(Range item) { has_more_items |= !items.push(item) && item.length != 0; }

	void forget_items()
	{
		items.clear();
		has_more_items = false;
	}

	// Before the buffer takes the next message.
	void forget_call()
	{
		forget_items();
		refusal.reset();
		first_dropped.reset();
		needs_chunks = false;
	}

	// Room for the pages of a READ's data. A Call that is this long brings data itself.
	Span<Page *> room_for_spare_pages()
	{
		if (!header.writes.empty())
			return write_chunks->room_for_spare_pages(first_write_chunk);
		return header.payload.size() < KiB && !read_chunks ? few_pages : Span<Page *>();
	}

	Header header;
	u64 since_ns = 0;		// it has been in the transport, or later with nfsd
	u32 first_write_chunk = 0;	// its length, as far as a Reply could fill it
	std::optional<Refusal> refusal; // if it is to get an error instead of a Reply
	ResultItems items;		// as nfsd reports them, until reply() confirms them
	bool has_more_items = false;

	// If nfsd has dropped it: when it first did, and when it is to get it again.
	std::optional<Instant> first_dropped;
	Instant due;

	// All that it needs is set aside before nfsd sees it, so no nfsd thread has to wait.
	bool needs_chunks = false;
	Pooled<SendBuffer> send_buffer;
	Pooled<WriteChunks> write_chunks;
	Pooled<ReadChunks> read_chunks;

	SparePages spare_pages; // while nfsd has it
	Page *few_pages[2]{};	// enough for the default inline size
};

} // namespace rpcrdma::server
