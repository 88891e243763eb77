// SPDX-License-Identifier: GPL-2.0-only
// A sunrpc buffer (head, pages, tail) as one stream of bytes. All arithmetic between stream
// offsets and pages is here.
#pragma once

#include <rpcrdma/kernel/memory.hpp>

namespace rpcrdma {

// A part of one page.
struct PagePiece {
	Page *page;
	u32 offset;
	u32 length;
};

class XdrBuffer {
public:
	explicit XdrBuffer(const shim_xdr &parts) : parts_(parts) {}

	static XdrBuffer of_pages(Page **pages, u32 length);
	XdrBuffer with_head_length(u32 length) const;

	u32 length() const { return parts_.head_length + parts_.page_length + parts_.tail_length; }
	Range head() const { return {0, parts_.head_length}; }
	Range pages() const { return {parts_.head_length, parts_.page_length}; }
	Range tail() const { return {pages().end(), parts_.tail_length}; }

	// Visits a range in order, as Bytes and as PagePieces. It ends where the buffer does.
	template <class OnBytes, class OnPage>
	void visit(Range range, OnBytes on_bytes, OnPage on_page) const
	{
		if (const Range part = within(head(), range); part.length != 0)
			on_bytes(Bytes(parts_.head + part.offset, part.length));

		const Range paged = within(pages(), range);
		for (u32 at = parts_.page_base + paged.offset, left = paged.length; left != 0;) {
			const u32 offset = at % page_size;
			const u32 length = min(left, page_size - offset);

			on_page(PagePiece{parts_.pages[at / page_size], offset, length});
			at += length;
			left -= length;
		}

		if (const Range part = within(tail(), range); part.length != 0)
			on_bytes(Bytes(parts_.tail + part.offset, part.length));
	}

	// Both stop at the end of the buffer, and return the number of bytes copied.
	u32 read(u32 offset, Bytes to) const;
	u32 write(u32 offset, ConstBytes from) const;

	// Zero past the end.
	u32 word_at(u32 offset) const;

	// Fills the empty slots of the page array. Its owner frees them. Sleeps.
	Result<> allocate_missing_pages() const;

private:
	// The overlap, relative to the start of the part.
	static Range within(Range part, Range range)
	{
		const Range common = overlap(part, range);

		return {common.offset - part.offset, common.length};
	}

	shim_xdr parts_;
};

} // namespace rpcrdma
