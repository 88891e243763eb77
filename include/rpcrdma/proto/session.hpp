// SPDX-License-Identifier: GPL-2.0-only
// The one word of an NFSv4.1 Reply that the client's transport changes.
//
// After a move the server may not know that the old connection is dead, and would send its next
// recall there. nfsd does not repeat that recall, but revokes the delegation. nfs.ko binds its
// callbacks to the new connection once a SEQUENCE has told it that their path is down.
#pragma once

#include <rpcrdma/proto/xdr.hpp>

namespace rpcrdma {

// Sets SEQ4_STATUS_CB_PATH_DOWN in an RPC Reply to a COMPOUND, which GSS must not have wrapped.
// Returns false, and changes nothing, unless its first result is that of a SEQUENCE that succeeded.
bool report_callback_path_down(Bytes reply);

} // namespace rpcrdma
