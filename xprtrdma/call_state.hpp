// SPDX-License-Identifier: GPL-2.0-only
// The states of a Call. Documentation/internals/design.md draws the table.
#pragma once

#include <array>
#include <rpcrdma/base/state_machine.hpp>

namespace rpcrdma::client {

enum class CallState : u8 {
	idle,	    // not on the wire: its task may use, resend or free it
	sent,	    // holds a credit, and the server may reach its chunks
	completing, // answered or lost; the connection is fencing and delivering it
	cancelling, // its task has ended early, and waits for the fence
	cancelled,  // the same, and fenced
	abandoned,  // its task is gone; it only keeps the credit until the Reply comes
	discarding, // abandoned, and now answered or lost
};

enum class CallEvent : u8 {
	send,
	answered_or_lost,
	completed,
	cancel,
	fenced,
	abandon,
};

inline constexpr auto call_table = [] {
	using enum CallState;
	using enum CallEvent;

	return std::to_array<Transition<CallState, CallEvent>>({
		{idle, send, sent},
		{sent, answered_or_lost, completing},
		{completing, completed, idle},
		{sent, cancel, cancelling},
		{cancelling, answered_or_lost, completing},
		{cancelling, fenced, cancelled},
		{cancelled, answered_or_lost, completing},
		{cancelled, abandon, abandoned},
		{abandoned, answered_or_lost, discarding},
		{discarding, completed, idle},
	});
}();

} // namespace rpcrdma::client
