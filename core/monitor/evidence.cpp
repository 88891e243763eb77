// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/monitor/evidence.hpp>

namespace rpcrdma {

PostedRequest PostedRequest::of(const SendRequest &request, Xid xid)
{
	PostedRequest posted = {request.opcode, xid, 0, request.invalidate_key};

	for (const Sge &sge : Span(request.sges, request.sge_count))
		posted.length += sge.length;
	if (request.opcode == SHIM_OP_READ || request.opcode == SHIM_OP_WRITE)
		posted.key = request.remote.key;
	if (request.opcode == SHIM_OP_REGISTER)
		posted = {request.opcode, xid, request.region.length, request.region.key};
	return posted;
}

const char *PostedRequest::operation() const
{
	if (!opcode)
		return "receive";
	switch (*opcode) {
	case SHIM_OP_WRITE:
		return is_probe() ? "probe" : "rdma_write";
	case SHIM_OP_READ:
		return "rdma_read";
	case SHIM_OP_INVALIDATE:
		return "invalidate";
	case SHIM_OP_REGISTER:
		return "register";
	case SHIM_OP_SEND_WITH_INVALIDATE:
		return "send_with_invalidate";
	case SHIM_OP_SEND:
		break;
	}
	return "send";
}

// A lost packet or a vanished peer has a status of its own.
bool Evidence::shows_refused_probe() const
{
	return !requests.empty() && requests[0].is_probe() &&
	       (status == SHIM_WC_REMOTE_ACCESS_ERROR || status == SHIM_WC_REMOTE_INVALID_REQUEST);
}

} // namespace rpcrdma
