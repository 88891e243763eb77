// SPDX-License-Identifier: GPL-2.0-only
// The one look inside the module: the state of a connection. Built with -fno-access-control.
#include <rpcrdma/rdma/connection.hpp>

#include "world.hpp"

namespace sim {

using rpcrdma::Connection;
using rpcrdma::ConnectionState;

static_assert(int(ConnectionState::accepting) == accepting &&
	      int(ConnectionState::closing) == closing);

State state_of(const void *connection)
{
	return State(static_cast<const Connection *>(connection)
			     ->lifecycle_.progress_.data_.machine.state());
}

bool is_part_of(const void *connection, const void *member)
{
	return size_t(member) - size_t(connection) < sizeof(Connection);
}

} // namespace sim
