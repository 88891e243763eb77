// SPDX-License-Identifier: GPL-2.0-only
// An IP address with its port. One of all zeroes is no address.
#pragma once

#include <rpcrdma/shim/report.h>

namespace rpcrdma {

using Address = shim_address;

inline bool is_set(const Address &address)
{
	return address.words[0] != 0;
}

inline bool same_host(const Address &a, const Address &b)
{
	return is_set(a) ? shim_address_same_host(&a, &b) : !is_set(b);
}

inline u16 port_of(const Address &address)
{
	return shim_address_port(&address);
}

inline Address with_port(Address address, u16 port)
{
	shim_address_set_port(&address, port);
	return address;
}

} // namespace rpcrdma
