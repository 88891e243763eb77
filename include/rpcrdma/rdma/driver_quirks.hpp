// SPDX-License-Identifier: GPL-2.0-only
// Where drivers depart from the verbs, and no capability says so.
#pragma once

#include <rpcrdma/shim/verbs.h>

namespace rpcrdma::quirks {

// hns's set_rc_opcode() refuses the request.
constexpr bool lacks_local_invalidate(const shim_device_limits &device)
{
	return device.driver == SHIM_DRIVER_HNS;
}

constexpr bool is_software(const shim_device_limits &device)
{
	return device.driver == SHIM_DRIVER_RXE || device.driver == SHIM_DRIVER_SIW;
}

// These move data with the CPU, and check a key only at the start of a packet, or hfi1 of a
// message. A transfer that is under way goes on after the invalidation has completed.
constexpr bool transfers_outlive_invalidation(const shim_device_limits &device)
{
	return device.driver == SHIM_DRIVER_HFI1 || is_software(device);
}

// bnxt_qplib_required_slots() makes a request without scatter entries shorter than the adapter
// allows. Elsewhere an empty entry is wrong: mlx5 takes it for 2 GiB.
constexpr bool empty_write_needs_an_entry(const shim_device_limits &device)
{
	return device.driver == SHIM_DRIVER_BNXT_RE;
}

} // namespace rpcrdma::quirks
