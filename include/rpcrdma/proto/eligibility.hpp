// SPDX-License-Identifier: GPL-2.0-only
// Which data items NFS lets a chunk carry (RFC 8267 sections 4 and 6.1). An item is known by the
// words around it, which spares decoding a COMPOUND. That never refuses an eligible item, and a
// Call that imitates those words gains nothing.
//
// A Stream is a whole RPC message: it has length(), and word_at(), which is zero past the end.
#pragma once

#include <rpcrdma/proto/header.hpp>

namespace rpcrdma {
namespace nfs {

inline constexpr u32 program = 100003;
inline constexpr u32 acl_program = 100227;

// RFC 5531 section 9.
struct Target {
	u32 program;
	u32 version;
	u32 procedure;

	template <class Stream>
	static Target of(const Stream &call)
	{
		return {call.word_at(3 * word_size), call.word_at(4 * word_size),
			call.word_at(5 * word_size)};
	}
};

template <class Stream>
u32 word_before(const Stream &message, Range item, u32 words)
{
	return item.offset < words * word_size ? 0
					       : message.word_at(item.offset - words * word_size);
}

template <class Stream>
bool is_compound_argument(const Stream &call, Range item)
{
	constexpr u32 op_write = 38; // then a stateid, an offset, a stable_how4 and the length
	constexpr u32 op_create = 6;
	constexpr u32 type_link = 5;

	return word_before(call, item, 9) == op_write ||
	       (word_before(call, item, 3) == op_create && word_before(call, item, 2) == type_link);
}

// Before NFSv4 the item is the last of variable size. A requester may have left its pad inline.
constexpr bool is_last_argument(const Target &target, u32 bytes_after)
{
	constexpr struct {
		u32 version;
		u32 procedure;
		u32 bytes_after;
	} table[] = {
		{2, 8, 0},   // WRITE
		{2, 13, 32}, // SYMLINK
		{3, 7, 0},   // WRITE
		{3, 10, 0},  // SYMLINK
	};

	for (const auto &row : table) {
		if (row.version == target.version && row.procedure == target.procedure)
			return bytes_after <= row.bytes_after + word_size;
	}
	return false;
}

} // namespace nfs

// The item is a Read chunk in its place, with or without its pad. We know no other program's rules.
template <class Stream>
bool is_eligible_argument(const Stream &call, Range item)
{
	const nfs::Target target = nfs::Target::of(call);

	if (target.program != nfs::program)
		return target.program != nfs::acl_program;
	const u32 count = nfs::word_before(call, item, 1);
	// Old Linux clients put the operations that follow a WRITE into its chunk too.
	if (target.version == 4)
		return count <= padded(item.length) && nfs::is_compound_argument(call, item);
	return padded(count) == padded(item.length) &&
	       nfs::is_last_argument(target, call.length() - item.offset - padded(item.length));
}

// illumos's client puts any opaque of 1 KiB into a Read chunk, such as an ACL or a GSS token. nfsd
// decodes arguments from the pages as it does from the head, but not credentials or ciphertext.
template <class Stream>
bool is_harmless_argument(const Stream &call, Range item)
{
	const nfs::Target target = nfs::Target::of(call);
	const auto after_auth = [&](u32 start) {
		return start + 2 * word_size + padded(min(call.word_at(start + word_size), MiB));
	};
	const bool is_encrypted = target.procedure != null_procedure &&
				  call.word_at(flavour_offset) == rpcsec_gss &&
				  call.word_at(gss_service_offset) == gss_privacy;

	return target.program == nfs::program &&
	       (target.version == 4 || target.procedure == null_procedure) && !is_encrypted &&
	       item.offset > after_auth(after_auth(flavour_offset)) &&
	       padded(nfs::word_before(call, item, 1)) == padded(item.length);
}

// Of the items that nfsd reports, only the data of READ_PLUS is not.
template <class Stream>
bool is_eligible_result(const Stream &call, const Stream &reply, Range item)
{
	// Then a status, eof, the number of contents, their type, an offset and the length.
	constexpr u32 op_read_plus = 68;
	constexpr u32 content_data = 0;
	const auto before = [&](u32 words) { return nfs::word_before(reply, item, words); };

	if (before(8) != op_read_plus || before(7) != 0 || before(5) != 1 ||
	    before(4) != content_data)
		return true;

	const nfs::Target target = nfs::Target::of(call);
	return target.program != nfs::program || target.version != 4;
}

} // namespace rpcrdma
