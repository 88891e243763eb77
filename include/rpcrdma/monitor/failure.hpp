// SPDX-License-Identifier: GPL-2.0-only
// Why a connection ended or never began, or why it lost an RPC.
#pragma once

#include <rpcrdma/base/result.hpp>
#include <rpcrdma/base/span.hpp>

namespace rpcrdma {

enum class Cause : u8 {
	none,
	flushed, // only a symptom: the real cause replaces it when it shows up
	closed_locally,
	closed_by_nfsd,
	closed_by_admin,
	peer_disconnected,
	address_unresolved,
	route_unresolved,
	unreachable,
	rejected,
	handshake_failed,
	handshake_timeout,
	peer_refuses_reads,
	unsuitable_device,
	no_resources,
	device_removed,
	address_changed,
	address_removed,
	neighbour_changed,
	mtu_too_small,
	key_withdrawn,
	late_reply,
	completion_failed,
	queue_failed,
	post_failed,
	send_queue_stuck,
	reply_timeout,
	fence_timeout,
	cancelled_call,
	resend,
	call_dropped,
	too_many_callbacks,
	broken_invariant,
	over_budget,
	no_first_call,
	path_silent,
	path_down,
	path_removed,
	rebalanced,
	unsafe_resend,
	// These leave the connection up. Record indexes them: keep the first and the last in place.
	malformed_message,
	chunks_unusable,
	misplaced_write,
	misplaced_read,
	reply_too_large,
	call_too_large,
	device_memory,
	call_refused,
};

// This host has closed a connection with which nothing was wrong.
constexpr bool is_deliberate(Cause cause)
{
	return cause == Cause::closed_locally || cause == Cause::closed_by_admin ||
	       cause == Cause::path_down || cause == Cause::path_removed ||
	       cause == Cause::rebalanced;
}

struct Failure {
	Cause cause = Cause::none;
	int code = 0; // an errno, a completion status, an event type or a reject reason
};

// The result of a step that sets up a connection.
template <class T = Done>
using SetupResult = Result<T, Failure>;

template <class T>
SetupResult<T> blame(Cause cause, const Result<T> &result)
{
	if (result)
		return *result;
	return Failure{cause, int(result.error())};
}

struct Explanation {
	static constexpr int any_code = 1 << 30;

	Cause cause;
	int code;
	const char *name; // for programs, and stable
	const char *text; // what happened, and what to check
};

const Explanation &explain(Failure failure);
Span<const Explanation> explanations();

} // namespace rpcrdma
