// SPDX-License-Identifier: GPL-2.0-only
// Finds the WRITEs of an NFSv4 COMPOUND that nfsd would store wrongly.
//
// svc_fill_write_vector() takes the data of a WRITE from the head of the Call and then from whole
// pages. If the data starts within a page, it takes that page from its start all the same.
#pragma once

#include <rpcrdma/base/types.hpp>

namespace rpcrdma {

// A whole RPC message, which need not be contiguous.
struct WordSource {
	const void *message;
	u32 (*word_at)(const void *message, u32 offset); // zero past the end
	u32 length;
};

// The pages follow the head. Takes time linear in the Call, and cannot see through GSS privacy.
bool has_write_off_a_page(const WordSource &call, u32 head_length, u32 page_size);

template <class Stream>
bool has_write_off_a_page(const Stream &call, u32 head_length, u32 page_size)
{
	const auto word_at = [](const void *erased, u32 offset) {
		return static_cast<const Stream *>(erased)->word_at(offset);
	};

	return has_write_off_a_page(WordSource{&call, word_at, call.length()}, head_length,
				    page_size);
}

} // namespace rpcrdma
