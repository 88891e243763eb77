// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/core/trail.hpp>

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

Trail::Excerpt Trail::up_to(u64 id, u64 newest) const
{
	Excerpt excerpt;

	while (id >= first_id && newest - id < size && excerpt.push(ring_[id % size]))
		id--;
	return excerpt;
}

} // namespace rpcrdma
