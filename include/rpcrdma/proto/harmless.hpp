// SPDX-License-Identifier: GPL-2.0-only
// Which Calls do no harm if a server runs them twice, or late. Any that is not listed may.
#pragma once

#include <rpcrdma/proto/reply_room.hpp>

namespace rpcrdma {

template <u32... indices>
inline constexpr u64 procedure_set = ((1ULL << indices) | ...);

// RFC 1094: NULL, GETATTR, LOOKUP, READLINK, READ, READDIR and STATFS.
inline constexpr u64 harmless_in_nfs2 = procedure_set<0, 1, 4, 5, 6, 16, 17>;
// RFC 1813: NULL, GETATTR, LOOKUP, ACCESS, READLINK, READ, and READDIR to COMMIT.
inline constexpr u64 harmless_in_nfs3 = procedure_set<0, 1, 3, 4, 5, 6, 16, 17, 18, 19, 20, 21>;

// The ACL program gives all its procedures one index, so none of them counts.
constexpr bool is_harmless(const RpcProcedure &procedure)
{
	const u64 harmless = procedure.version == 3   ? harmless_in_nfs3
			     : procedure.version == 4 ? u64(LAYOUT_NFS4_HARMLESS)
			     : procedure.version == 2 ? harmless_in_nfs2
						      : 0;

	return procedure.program == nfs::program && procedure.index < 64 &&
	       (harmless >> procedure.index & 1) != 0;
}

} // namespace rpcrdma
