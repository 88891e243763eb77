// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/monitor/evidence.hpp>

namespace rpcrdma {

PostedRequest PostedRequest::of(const SendRequest &request, Xid xid)
{
	const bool is_transfer = request.opcode == SHIM_OP_READ || request.opcode == SHIM_OP_WRITE;
	const u32 key = is_transfer			     ? request.remote.key
			: request.opcode == SHIM_OP_REGISTER ? request.region.key
							     : request.invalidate_key;

	return {request.opcode, xid, request.length, key};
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

bool Evidence::shows_refused_invalidation() const
{
	return !requests.empty() && requests[0].opcode == SHIM_OP_SEND_WITH_INVALIDATE &&
	       (status == SHIM_WC_REMOTE_ACCESS_ERROR || status == SHIM_WC_REMOTE_OPERATION_ERROR);
}

bool Evidence::shows_refused_message() const
{
	return !requests.empty() && !requests[0].opcode && status != SHIM_WC_LOCAL_LENGTH_ERROR;
}

} // namespace rpcrdma
