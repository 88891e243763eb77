// SPDX-License-Identifier: GPL-2.0-only
// The states of a connection. Documentation/internals/design.md draws the table.
#pragma once

#include <array>
#include <rpcrdma/base/state_machine.hpp>
#include <rpcrdma/base/time.hpp>

namespace rpcrdma {

// Outlasts two resends of the connection manager.
inline constexpr Duration usual_handshake_timeout = seconds(10);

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
	id_destroyed,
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
		{closing, id_destroyed, idle},
	});
}();

} // namespace rpcrdma
