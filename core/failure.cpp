// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/core/failure.hpp>

namespace rpcrdma {
namespace {

const char *explain_completion(u32 status)
{
	switch (status) {
	case SHIM_WC_REMOTE_ACCESS_ERROR:
		return "the peer's memory was not on offer, as after it has cancelled an RPC";
	case SHIM_WC_RETRIES_EXHAUSTED:
		return "retries exhausted: packet loss or a dead peer; check the link and both MTUs";
	case SHIM_WC_NOT_READY_RETRIES_EXHAUSTED:
		return "the peer had no buffer for a message";
	default:
		return "a work request failed";
	}
}

const char *explain(Failure failure)
{
	switch (failure.cause) {
	case Cause::none:
	case Cause::closed_locally:
	case Cause::peer_disconnected:
		break;
	case Cause::flushed:
		return "the device flushed its queues";
	case Cause::address_unresolved:
		return "no RDMA device reaches this address";
	case Cause::route_unresolved:
		return "no RDMA path to this address";
	case Cause::unreachable:
		return "the peer is unreachable";
	case Cause::rejected:
		return "the peer refused; check that it listens for RDMA on this port";
	case Cause::handshake_failed:
		return "the handshake failed";
	case Cause::handshake_timeout:
		return "the peer did not answer the handshake";
	case Cause::peer_refuses_reads:
		return "the peer allows no RDMA Reads";
	case Cause::unsuitable_device:
		return "the device lacks fast registration, or its limits are too low";
	case Cause::no_resources:
		return "out of memory or device resources";
	case Cause::device_removed:
		return "the device was removed";
	case Cause::address_changed:
		return "the local address moved to another port";
	case Cause::completion_failed:
		return explain_completion(failure.code);
	case Cause::queue_failed:
		return "the device reported a fatal event";
	case Cause::post_failed:
		return "the device refused a work request";
	case Cause::send_queue_stuck:
		return "the peer stopped taking messages";
	case Cause::reply_timeout:
		return "a Reply did not come in time";
	case Cause::fence_timeout:
		return "a cancelled RPC's memory could not be fenced in time";
	case Cause::resend:
		return "an RPC must be sent again, which takes a new connection";
	case Cause::too_many_callbacks:
		return "the server sent more callbacks than there is room for";
	case Cause::broken_invariant:
		return "a bug in this module";
	}
	return nullptr;
}

} // namespace

void log_failure(const Address &peer, bool was_established, Failure failure)
{
	const char *explanation = explain(failure);
	const bool has_status = failure.cause == Cause::completion_failed;

	if (explanation)
		shim_log_peer(&peer, was_established ? "connection lost" : "cannot connect",
			      explanation, has_status ? shim_wc_status_text(failure.code) : nullptr,
			      failure.code);
}

} // namespace rpcrdma
