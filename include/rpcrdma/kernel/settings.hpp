// SPDX-License-Identifier: GPL-2.0-only
// Sysctls and the counters that they show.
#pragma once

#include <rpcrdma/shim/report.h>
#include <rpcrdma/shim/sync.h>

namespace rpcrdma {

inline u32 current_value(const shim_setting &setting)
{
	return shim_atomic_read(&setting.value);
}

inline u8 traffic_class()
{
	return u8(current_value(rpcrdma_settings.traffic_class));
}

inline void count(shim_counter counter, u32 amount = 1)
{
	shim_count(counter, amount);
}

} // namespace rpcrdma
