// SPDX-License-Identifier: GPL-2.0-only
// Procedures whose Reply can exceed the buffer that NFS provides. NFS sizes that buffer for its
// caller, and on a socket learns from the start of a truncated Reply that it was too small. A chunk
// that is too small gets only an error, so ours has room for the largest result.
#pragma once

#include <rpcrdma/layout.h>
#include <rpcrdma/proto/eligibility.hpp>

namespace rpcrdma {

// The index is the NFS client's own, which tells NFSv4's COMPOUNDs apart.
struct RpcProcedure {
	u32 program = 0;
	u32 version = 0;
	u32 index = 0;

	constexpr bool operator==(const RpcProcedure &) const = default;
};

// The most bytes that the procedure can return in the pages of its Reply; 0 if NFS knows that.
constexpr u32 largest_result(const RpcProcedure &procedure)
{
	// XATTR_SIZE_MAX and XATTR_LIST_MAX. The shortest name takes 7 bytes there, and 8 in XDR.
	constexpr u32 xattr_limit = 64 * KiB;
	constexpr struct {
		RpcProcedure procedure;
		u32 result;
	} table[] = {
		{{nfs::program, 4, LAYOUT_NFS4_GETXATTR}, xattr_limit},
		{{nfs::program, 4, LAYOUT_NFS4_LISTXATTRS}, (xattr_limit / 7 + 1) * 8},
		{{nfs::program, 4, LAYOUT_NFS4_GETACL},
		 1 * MiB}, // bounded only by the largest Reply
	};

	for (const auto &row : table) {
		if (row.procedure == procedure)
			return row.result;
	}
	return 0;
}

} // namespace rpcrdma
