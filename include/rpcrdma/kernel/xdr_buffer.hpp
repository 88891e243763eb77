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

// Bytes in consecutive slots of a page array. The offset is within the first page.
struct PageRun {
	Page *const *pages;
	u32 offset;
	u32 length;

	u32 page_count() const { return divide_up(offset + length, page_size); }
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
	Bytes head_bytes() const { return {parts_.head, parts_.head_length}; }

	// Visits a range in order, as Bytes and as a PageRun. It ends where the buffer does.
	template <class OnBytes, class OnPages>
	void visit_parts(Range range, OnBytes on_bytes, OnPages on_pages) const
	{
		if (const Range part = take_part(range, parts_.head_length); part.length != 0)
			on_bytes(Bytes(parts_.head + part.offset, part.length));
		if (const Range part = take_part(range, parts_.page_length); part.length != 0) {
			const u32 at = parts_.page_base + part.offset;

			on_pages(PageRun{parts_.pages + at / page_size, at % page_size,
					 part.length});
		}
		if (const Range part = take_part(range, parts_.tail_length); part.length != 0)
			on_bytes(Bytes(parts_.tail + part.offset, part.length));
	}

	// The same, with a PagePiece for each page.
	template <class OnBytes, class OnPage>
	void visit(Range range, OnBytes on_bytes, OnPage on_page) const
	{
		visit_parts(range, on_bytes, [&](PageRun rest) {
			while (rest.length != 0) {
				const u32 length = min(rest.length, page_size - rest.offset);

				on_page(PagePiece{*rest.pages, rest.offset, length});
				rest = {rest.pages + 1, 0, rest.length - length};
			}
		});
	}

	// Both stop at the end of the buffer, and return the number of bytes copied.
	u32 read(u32 offset, Bytes to) const;
	u32 write(u32 offset, ConstBytes from) const;

	// Zero past the end.
	u32 word_at(u32 offset) const;

	// Fills the empty slots of the page array. Its owner frees them. Sleeps.
	RARE Result<> allocate_missing_pages() const;

private:
	bool is_in_head(Range range) const
	{
		return u64(range.offset) + range.length <= parts_.head_length;
	}

	// The share of the next part in a range, which is then relative to the part after that.
	static Range take_part(Range &rest, u32 part_length)
	{
		const u32 skipped = min(rest.offset, part_length);
		const u32 taken = min(rest.length, part_length - skipped);

		rest = {rest.offset - skipped, rest.length - taken};
		return {skipped, taken};
	}

	shim_xdr parts_;
};

} // namespace rpcrdma
