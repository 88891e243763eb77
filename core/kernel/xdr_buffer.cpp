// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/kernel/xdr_buffer.hpp>
#include <rpcrdma/proto/xdr.hpp>

namespace rpcrdma {

XdrBuffer XdrBuffer::of_pages(Page **pages, u32 length)
{
	shim_xdr parts{};

	parts.pages = pages;
	parts.page_length = length;
	return XdrBuffer(parts);
}

XdrBuffer XdrBuffer::with_head_length(u32 length) const
{
	shim_xdr parts = parts_;

	parts.head_length = length;
	return XdrBuffer(parts);
}

u32 XdrBuffer::read(u32 offset, Bytes to) const
{
	u32 copied = 0;

	visit(
		{offset, to.size()}, [&](Bytes bytes) { copied += copy(to.after(copied), bytes); },
		[&](PagePiece piece) {
			shim_page_read(piece.page, piece.offset, &to[copied], piece.length);
			copied += piece.length;
		});
	return copied;
}

u32 XdrBuffer::write(u32 offset, ConstBytes from) const
{
	u32 copied = 0;

	visit(
		{offset, from.size()},
		[&](Bytes bytes) { copied += copy(bytes, from.after(copied)); },
		[&](PagePiece piece) {
			shim_page_write(piece.page, piece.offset, &from[copied], piece.length);
			copied += piece.length;
		});
	return copied;
}

u32 XdrBuffer::word_at(u32 offset) const
{
	u8 bytes[word_size];

	return XdrReader(ConstBytes(bytes, read(offset, bytes))).word();
}

Result<> XdrBuffer::allocate_missing_pages() const
{
	const u32 count = divide_up(parts_.page_base + parts_.page_length, page_size);

	for (Page *&page : Span(parts_.pages, count).after(parts_.page_base / page_size)) {
		if (!page)
			page = shim_page_alloc();
		if (!page)
			return Errno::no_memory;
	}
	return Done{};
}

} // namespace rpcrdma
