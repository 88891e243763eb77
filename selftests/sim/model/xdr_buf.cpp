// SPDX-License-Identifier: GPL-2.0-only
// The three parts of an xdr_buf, as sunrpc's users fill and read them.
#include "memory.hpp"

using namespace sim;

namespace {

template <class Visit>
void visit_xdr(const shim_xdr &buffer, u32 length, Visit visit)
{
	u32 done = 0;
	const auto piece = [&](u8 *bytes, u32 size) {
		size = std::min(size, length - done);
		if (size != 0)
			visit(bytes, done, size);
		done += size;
	};

	REQUIRE(length <= length_of(buffer), "%u bytes in a buffer of %u", length,
		length_of(buffer));
	piece(buffer.head, buffer.head_length);
	for (u32 at = buffer.page_base, end = at + buffer.page_length; at < end && done < length;) {
		const u32 size = std::min(end - at, page_size - at % page_size);

		piece(bytes_of(buffer.pages[at / page_size], at % page_size, size), size);
		at += size;
	}
	piece(buffer.tail, buffer.tail_length);
}

} // namespace

void PageVector::attach(shim_xdr &buffer, u32 base, u32 length, bool sparse)
{
	pages_.resize((base + length + page_size - 1) / page_size);
	for (size_t index = base / page_size; index < pages_.size() && !sparse; index++) {
		if (!pages_[index])
			pages_[index] = new_page();
	}
	buffer.pages = pages_.data();
	buffer.page_base = base;
	buffer.page_length = length;
}

void PageVector::clear()
{
	for (page *page : pages_) {
		if (page)
			put_page(page);
	}
	pages_.clear();
}

bool PageVector::is_mapped() const
{
	return std::ranges::any_of(pages_,
				   [](const page *page) { return page && page->mappings != 0; });
}

Bytes sim::read_xdr(const shim_xdr &buffer, u32 length)
{
	Bytes bytes(length);

	visit_xdr(buffer, length,
		  [&](u8 *from, u32 at, u32 size) { memcpy(&bytes[at], from, size); });
	return bytes;
}

void sim::write_xdr(const shim_xdr &buffer, const Bytes &bytes)
{
	visit_xdr(buffer, u32(bytes.size()),
		  [&](u8 *to, u32 at, u32 size) { memcpy(to, &bytes[at], size); });
}
