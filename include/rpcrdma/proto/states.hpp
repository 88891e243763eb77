// SPDX-License-Identifier: GPL-2.0-only
// The life of a connection and of a client's Call. Documentation/design.md draws both tables.
#pragma once

#include <array>
#include <rpcrdma/base/state_machine.hpp>

namespace rpcrdma {

enum class ConnectionState : u8 {
	idle, // owns nothing of any device
	resolving_address,
	resolving_route,
	connecting,
	accepting,
	established,
	closing,
};

enum class ConnectionEvent : u8 {
	connect,
	accept,
	address_resolved,
	route_resolved,
	handshake_done,
	failed,
	released,
};

inline constexpr auto connection_table = [] {
	using enum ConnectionState;
	using enum ConnectionEvent;

	return std::to_array<Transition<ConnectionState, ConnectionEvent>>({
		{idle, connect, resolving_address},
		{idle, accept, accepting},
		{resolving_address, address_resolved, resolving_route},
		{resolving_route, route_resolved, connecting},
		{connecting, handshake_done, established},
		{accepting, handshake_done, established},
		{resolving_address, failed, closing},
		{resolving_route, failed, closing},
		{connecting, failed, closing},
		{accepting, failed, closing},
		{established, failed, closing},
		{closing, released, idle},
	});
}();

enum class CallState : u8 {
	idle,	     // not on the wire: its task may use, resend or free it
	sent,	     // holds a credit, and the server may reach its chunks
	settling,    // answered or lost; the connection is fencing and delivering it
	withdrawing, // cancelled; its task waits for the fence
	withdrawn,   // cancelled and fenced
	abandoned,   // its task is gone; it only keeps the credit until the Reply comes
	discarding,  // abandoned, and now answered or lost
};

enum class CallEvent : u8 {
	send,
	conclude, // a Reply has come, or the connection has gone
	settled,
	cancel,
	fenced,
	abandon,
};

inline constexpr auto call_table = [] {
	using enum CallState;
	using enum CallEvent;

	return std::to_array<Transition<CallState, CallEvent>>({
		{idle, send, sent},
		{sent, conclude, settling},
		{settling, settled, idle},
		{sent, cancel, withdrawing},
		{withdrawing, conclude, settling},
		{withdrawing, fenced, withdrawn},
		{withdrawn, conclude, settling},
		{withdrawn, abandon, abandoned},
		{abandoned, conclude, discarding},
		{discarding, settled, idle},
	});
}();

} // namespace rpcrdma
